package harness

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

// T is the part of testing.TB that the harness uses, so that the same calls
// work in a test and in the set-up that Main runs.
type T interface {
	Helper()
	Name() string
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
	Failed() bool
	Cleanup(func())
}

// Main is the body of a TestMain. It runs setUp, the tests and the clean-ups, and exits.
func Main(m *testing.M, setUp func(t T)) {
	flag.Parse()
	t := &mainT{}
	if flag.Lookup("test.list").Value.String() == "" {
		setUp(t)
	}
	if m.Run() != 0 {
		t.failed.Store(true)
	}
	t.exit()
}

type mainT struct {
	failed   atomic.Bool
	mu       sync.Mutex
	cleanups []func()
}

func (*mainT) Helper()        {}
func (*mainT) Name() string   { return "TestMain" }
func (t *mainT) Failed() bool { return t.failed.Load() }

func (*mainT) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

func (t *mainT) Errorf(format string, args ...any) {
	t.failed.Store(true)
	t.Logf("FAIL: TestMain: "+format, args...)
}

func (t *mainT) Fatalf(format string, args ...any) {
	t.Errorf(format, args...)
	t.exit()
}

func (t *mainT) Cleanup(f func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cleanups = append(t.cleanups, f)
}

func (t *mainT) exit() {
	t.mu.Lock()
	cleanups := t.cleanups
	t.cleanups = nil
	t.mu.Unlock()
	for _, f := range slices.Backward(cleanups) {
		f()
	}
	if t.Failed() {
		os.Exit(1)
	}
	os.Exit(0)
}

// Must ends the test if err is not nil.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}
