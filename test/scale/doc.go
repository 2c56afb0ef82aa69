// Package scale measures lanes and large projects through the built binary. Its tests need the tag bench.
package scale
