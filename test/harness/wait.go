package harness

import "time"

// Timeout is how long Eventually waits. It allows for an overloaded machine; only a failing test waits that long.
const Timeout = 2 * time.Minute

// Eventually waits until check returns nil. After Timeout, it ends the test with the last error.
func Eventually(t T, check func() error) {
	t.Helper()
	deadline := time.Now().Add(Timeout)
	for pause := 20 * time.Millisecond; ; pause = min(pause*3/2, 500*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("timed out after %s: %v", Timeout, err)
		}
		time.Sleep(pause)
	}
}

// Consistently ends the test if check returns an error at any time during period. It then keeps checking until the
// controllers are idle, so that a slow controller cannot pass by not having done its work yet.
func (e *Env) Consistently(t T, period time.Duration, check func() error) {
	t.Helper()
	start := time.Now()
	mustHold := func() {
		t.Helper()
		if err := check(); err != nil {
			t.Fatalf("stopped holding after %s: %v", time.Since(start).Round(time.Millisecond), err)
		}
	}
	for ; time.Since(start) < period; time.Sleep(100 * time.Millisecond) {
		mustHold()
	}
	e.waitForIdle(t, mustHold)
	mustHold()
}
