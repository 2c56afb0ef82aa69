package inbox

import "sync"

// Board passes steering and compaction on to the sessions that are running.
type Board struct {
	mu     sync.Mutex
	posted []Request
}

// Post reaches every reader made before now.
func (b *Board) Post(r Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.posted = append(b.posted, r)
}

// Reader drains what is posted from now on, for a session on the given feature.
func (b *Board) Reader(feature string) func() (steering []string, compact bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	next := len(b.posted)
	return func() (steering []string, compact bool) {
		b.mu.Lock()
		defer b.mu.Unlock()
		for _, r := range b.posted[next:] {
			compact = compact || r.Kind == Compact
			if r.Kind == Steer && (r.Feature == "" || r.Feature == feature) {
				steering = append(steering, r.Text)
			}
		}
		next = len(b.posted)
		return steering, compact
	}
}
