package repo

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"belay/internal/problem"

	"github.com/go-git/go-git/v5/plumbing"
)

// pathSet answers whether a path is, holds or lies in one of its members.
type pathSet struct{ members, folders map[string]bool }

func newPathSet(paths []string) pathSet {
	s := pathSet{map[string]bool{}, map[string]bool{}}
	for _, name := range paths {
		s.members[name] = true
		for name = path.Dir(name); name != "." && !s.folders[name]; name = path.Dir(name) {
			s.folders[name] = true
		}
	}
	return s
}

func (s pathSet) touches(name string) bool {
	if s.folders[name] {
		return true
	}
	for name != "." && !s.members[name] {
		name = path.Dir(name)
	}
	return name != "."
}

// Merge combines what ours and theirs did to base; each is a tree or a commit.
// Conflicted text files hold markers.
func (r *Repo) Merge(ctx context.Context, base, ours, theirs string) (tree string, conflicts []string, err error) {
	our, err := r.deltas(base, ours)
	if err != nil {
		return "", nil, err
	}
	their, err := r.deltas(base, theirs)
	if err != nil {
		return "", nil, err
	}
	root, err := r.root(ours)
	if err != nil {
		return "", nil, err
	}
	touched, changes := newPathSet(pathsOf(our)), edits{}
	var overlaps []delta
	for _, d := range their {
		present, err := r.objects.find(root, d.path)
		switch {
		case err != nil:
			return "", nil, err
		case !touched.touches(d.path):
			changes[d.path] = d.new
		case !same(present, d.new):
			overlaps = append(overlaps, d)
		}
	}
	if len(overlaps) == 0 {
		w := r.writer()
		tree, err = w.finish(r.objects.apply(w, root, changes))
		return tree, nil, err
	}
	return r.mergeWithGit(ctx, base, ours, theirs)
}

func (r *Repo) mergeWithGit(ctx context.Context, base, ours, theirs string) (string, []string, error) {
	// git takes the base from history, so the three trees get one of their own.
	var commits [3]hash
	w := r.writer()
	for i, name := range []string{base, ours, theirs} {
		tree, err := r.root(name)
		parent := ""
		if i > 0 {
			parent = "parent " + commits[0].String() + "\n"
		}
		if err == nil {
			const who = "belay <belay@localhost> 1 +0000"
			commits[i], err = w.put(plumbing.CommitObject, fmt.Appendf(nil, "tree %s\n%sauthor %s\ncommitter %s\n\nmerge side %d\n", tree, parent, who, who, i))
		}
		if err != nil {
			_, err = w.finish(tree, err)
			return "", nil, err
		}
	}
	if _, err := w.finish(hash{}, nil); err != nil {
		return "", nil, err
	}
	c := r.withoutAttributes("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", commits[1].String(), commits[2].String())
	out, err := r.run(ctx, c)
	result := fields(out)
	switch {
	case exitedWith(err, 129):
		return "", nil, problem.New("this git is too old to merge two changes to one file", "install git 2.38 or newer")
	case len(result) == 0 || err != nil && !exitedWith(err, 1):
		return "", nil, fmt.Errorf("cannot merge: %w", err)
	}
	conflicts := slices.Compact(result[1:])
	if err != nil && len(conflicts) == 0 { // as when a folder was renamed in two ways
		conflicts, err = r.Changed(ctx, base, theirs)
		return strings.TrimSpace(result[0]), conflicts, err
	}
	return result[0], conflicts, nil
}
