// Package apps runs the built belay on whole apps. The tests that need npm are
// behind a tag:
//
//	go test -tags slow -timeout 1h ./test/apps
package apps
