package repo

import (
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// Stamp returns a function that lists the tracked paths written, removed or
// replaced since the call, even if they were put back.
func (c *Checkout) Stamp() (func() []string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before, err := c.now()
	since := before
	// Wait for the clock to tick, so that earlier writes can be told from later ones.
	for deadline := time.Now().Add(3 * time.Second); err == nil && since == before && time.Now().Before(deadline); {
		if since, err = c.now(); since == before {
			time.Sleep(500 * time.Microsecond)
		}
	}
	if err != nil {
		return nil, err
	}
	s := &stamp{objects: c.repo.objects, dir: c.dir, since: since, inodes: map[string]uint64{}}
	tree := c.tree
	if err := s.noteFolders("", tree); err != nil {
		return nil, err
	}
	return func() []string { return s.written(nil, "", tree) }, nil
}

type stamp struct {
	objects *objects
	dir     string
	since   int64
	inodes  map[string]uint64 // of folders, whose files keep their times when they are moved
}

func (s *stamp) noteFolders(folder string, tree hash) error {
	var status unix.Stat_t
	if unix.Lstat(filepath.Join(s.dir, folder), &status) != nil || status.Mode&unix.S_IFMT != unix.S_IFDIR {
		return nil
	}
	s.inodes[folder] = status.Ino
	entries, err := s.objects.tree(tree)
	for i := 0; i < len(entries) && err == nil; i++ {
		if isTree(entries[i]) {
			err = s.noteFolders(join(folder, entries[i].Name), entries[i].Hash)
		}
	}
	return err
}

func (s *stamp) written(found []string, folder string, tree hash) []string {
	inode, existed := s.inodes[folder]
	if !existed {
		return found
	}
	var own, status unix.Stat_t
	fd, err := unix.Open(filepath.Join(s.dir, folder), unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return append(found, folder+"/")
	}
	defer func() { _ = unix.Close(fd) }()
	entries, err := s.objects.tree(tree)
	if err != nil || unix.Fstat(fd, &own) != nil || own.Ino != inode {
		return append(found, folder+"/")
	}
	for _, e := range entries {
		if isTree(e) {
			found = s.written(found, join(folder, e.Name), e.Hash)
		} else if isBlob(e) {
			if unix.Fstatat(fd, e.Name, &status, unix.AT_SYMLINK_NOFOLLOW) != nil {
				status = own // it went no later than its folder last changed
			}
			if status.Ctim.Nano() >= s.since {
				found = append(found, join(folder, e.Name))
			}
		}
	}
	return found
}
