package display

import (
	"flag"
	"testing"
)

// TestMain seeds the property tests. -rapid.seed tries others.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	m.Run()
}
