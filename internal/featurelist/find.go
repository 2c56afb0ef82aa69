package featurelist

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// entry is one element of an array, or one value of an object keyed by id.
type entry struct {
	key, value gjson.Result // key exists only in an object
	fields     object
}

// candidate is one reading of the file: the arrays or keyed objects that have the
// same name at the same depth, such as the tasks of every phase.
type candidate struct {
	key        string // as written; "" for the whole file
	depth      int
	containers []gjson.Result
	entries    []entry
	texts      int // entries with a text
	marks      int // entries with a done mark
	proofs     int // entries with steps or `passes`, which a phase does not have
}

// fame is how surely key names a list of features.
func fame(key string) int {
	name := fold(key)
	switch {
	case slices.Contains(featureListKeys, name):
		return 3
	case slices.Contains(otherListKeys, name):
		return 2
	case strings.HasSuffix(name, "features"), strings.HasSuffix(name, "stories"), strings.HasSuffix(name, "tasks"):
		return 1
	}
	return 0
}

func (c *candidate) marked() bool { return c.marks > 0 && 2*c.marks >= c.texts }

// score ranks the readings; 0 is no reading at all.
func (c *candidate) score() int {
	score := fame(c.key)
	if c.depth == 0 {
		score = 1
		if c.proofs > 0 {
			score = 4
		}
	}
	switch {
	case c.texts == 0:
		return min(score, 1)
	case score > 0 && c.marked():
		return 30 + score
	case score > 0 && (c.depth > 0 || c.proofs > 0):
		return 20 + score
	case c.marked():
		return 10 + min(c.proofs, 1)
	case c.depth == 0:
		return 5
	}
	return 0
}

func (c *candidate) holds(other *candidate) bool {
	at := other.containers[0].Index
	return slices.ContainsFunc(c.entries, func(e entry) bool { return e.value.Index <= at && at < end(e.value) })
}

func (c *candidate) String() string {
	if c.key == "" {
		return fmt.Sprintf("the %d entries at the top", len(c.entries))
	}
	return fmt.Sprintf("the %d entries under %.40q", len(c.entries), c.key)
}

type place struct {
	name  string
	depth int
}

type finder struct {
	candidates []*candidate
	byPlace    map[place]*candidate
	seen       int
}

// mostEntries bounds the work on a file with much else beside its features.
const mostEntries = 4 * MaxFeatures

// walk looks for lists in value, which is found under key.
func (f *finder) walk(value gjson.Result, key string, depth int) {
	var entries []entry
	texts, objects, ids := 0, 0, 0
	value.ForEach(func(name, child gjson.Result) bool {
		e := entry{value: child, fields: members(child)}
		if value.IsObject() {
			if !child.IsObject() && !child.IsArray() {
				return true
			}
			e.key = name
		}
		if child.IsObject() {
			objects++
		}
		if e.hasText() {
			texts++
			if strings.ContainsAny(name.Str, "0123456789") || e.mark().exists() {
				ids++
			}
		}
		entries = append(entries, e)
		f.seen++
		return len(entries) <= MaxFeatures && f.seen <= mostEntries
	})
	keyed := value.IsObject() && objects == len(entries) && texts > 0 && (2*ids > objects || fame(key) > 0)
	if keyed && depth == 0 {
		keyed = !slices.ContainsFunc(entries, func(e entry) bool { return fame(e.key.Str) > 0 })
	}
	if keyed || value.IsArray() && (objects > 0 || depth == 0 || fame(key) > 0) || fame(key) > 0 && len(entries) == 0 && len(members(value)) == 0 {
		f.add(value, entries, key, depth)
	}
	for _, e := range entries {
		switch {
		case f.seen > mostEntries:
			return
		case value.IsArray() && e.value.IsArray():
			f.walk(e.value, key, depth+1)
		case value.IsArray() || keyed:
			for _, field := range e.fields {
				if field.value.Type == gjson.JSON && !partOfFeature(field.name) {
					f.walk(field.value, field.key.Str, depth+2)
				}
			}
		case fame(key) > 0 && fame(e.key.Str) == 0: // features: {auth: [...], cart: [...]}
			f.walk(e.value, key, depth+1)
		default:
			f.walk(e.value, e.key.Str, depth+1)
		}
	}
}

func partOfFeature(name string) bool {
	return strings.HasPrefix(name, "sub") || slices.Contains(stepKeys, name) || slices.Contains(dependencyKeys, name)
}

func (f *finder) add(container gjson.Result, entries []entry, key string, depth int) {
	at := place{fold(key), depth}
	c := f.byPlace[at]
	if c == nil {
		c = &candidate{key: key, depth: depth}
		f.byPlace[at] = c
		f.candidates = append(f.candidates, c)
	}
	c.containers = append(c.containers, container)
	c.entries = append(c.entries, entries...)
	for _, e := range entries {
		if e.hasText() {
			c.texts++
		}
		mark := e.mark()
		if mark.exists() {
			c.marks++
		}
		if mark.name == "passes" || e.fields.find(stepKeys, anything).exists() {
			c.proofs++
		}
	}
}

func (e entry) hasText() bool {
	return e.fields.find(descriptionKeys, hasText).exists() || e.fields.find(titleKeys, hasText).exists()
}

// mark is the entry's done mark. A date under `completed` is not one.
func (e entry) mark() member {
	return e.fields.find(markKeys, func(value gjson.Result) bool {
		isDate := len(value.Str) >= 10 && value.Str[4] == '-' && value.Str[7] == '-' && value.Str[0] <= '9'
		return scalar(value) && !isDate
	})
}

// find settles which of the file's arrays are the features.
func (l *List) find() error {
	f := finder{byPlace: map[place]*candidate{}}
	if l.root.Type == gjson.JSON {
		f.walk(l.root, "", 0)
	}
	readings := slices.DeleteFunc(f.candidates, func(c *candidate) bool { return c.score() == 0 })
	slices.SortStableFunc(readings, func(a, b *candidate) int {
		if a.score() != b.score() {
			return b.score() - a.score()
		}
		return len(b.entries) - len(a.entries)
	})
	if f.seen > mostEntries {
		return tooMany(l.path)
	}
	if len(readings) == 0 {
		return l.withoutList()
	}
	best := readings[0]
	l.entries, l.containers = best.entries, best.containers
	for _, other := range readings[1:] {
		switch {
		case other.texts == 0:
		case sections(best, other):
			l.entries, l.containers = append(l.entries, other.entries...), append(l.containers, other.containers...)
		case other.marked() && (other.score() > 20 || other.proofs > 0 || best.score() < 20) && !plainPhases(other, best):
			l.warn(other.containers[0].Index, "%s were read as the features; %s could be too, and were left out", best, other)
		}
	}
	if len(l.entries) > MaxFeatures {
		return tooMany(l.path)
	}
	slices.SortFunc(l.entries, func(a, b entry) int { return a.value.Index - b.value.Index })
	slices.SortFunc(l.containers, func(a, b gjson.Result) int { return a.Index - b.Index })
	return nil
}

// sections reports whether two readings are parts of one list, as core_features and ui_features are.
func sections(a, b *candidate) bool {
	return a.depth == b.depth && fame(a.key) < 2 && a.score() == b.score() && a.entries[0].mark().name == b.entries[0].mark().name
}

// plainPhases reports whether outer only groups the entries of inner.
func plainPhases(outer, inner *candidate) bool {
	return outer.proofs == 0 && fame(outer.key) == 0 && outer.holds(inner)
}

// withoutList accepts an index that keeps its features elsewhere, and no other file.
func (l *List) withoutList() error {
	for _, m := range members(l.root) {
		if strings.Contains(m.name, "feature") && fame(m.name) < 2 {
			l.warn(-1, "holds no features; belay does not read features that are kept in other files")
			return nil
		}
	}
	return l.fault(-1, "found no list of features in it", `write an array such as [{"description": "A user can sign in"}], or name another file with --features`)
}
