package handoff

import (
	"cmp"
	"runtime"
	"sync"
)

// inParallel shares the indexes from first up to end among the processors, since a
// large project has thousands of small files to read. It returns the error of the lowest index.
func inParallel(first, end int, work func(i int) error) error {
	const leastShare = 100
	workers := min(runtime.GOMAXPROCS(0), 8, 1+(end-first)/leastShare)
	errs := make([]error, workers)
	var group sync.WaitGroup
	for w := range workers {
		group.Go(func() {
			for i := first + (end-first)*w/workers; i < first+(end-first)*(w+1)/workers && errs[w] == nil; i++ {
				errs[w] = work(i)
			}
		})
	}
	group.Wait()
	return cmp.Or(errs...)
}
