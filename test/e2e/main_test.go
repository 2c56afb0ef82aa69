// Package e2e tests the main job through the built binary.
package e2e

import (
	"testing"

	"belay/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
