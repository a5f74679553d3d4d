package harness

import "time"

// Timeout is how long Eventually waits. It is set for a machine that is
// overloaded, and only a failing test spends it.
const Timeout = 2 * time.Minute

// Eventually waits until check returns nil, and else ends the test with its last error.
func Eventually(t T, check func() error) {
	t.Helper()
	deadline := time.Now().Add(Timeout)
	for pause := 20 * time.Millisecond; ; pause = min(pause*3/2, 500*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("still, after %s: %v", Timeout, err)
		}
		time.Sleep(pause)
	}
}

// Consistently ends the test if check returns an error at any time during period.
// A slow controller passes it by doing nothing, so first wait for a sign that the
// controller has seen the change.
func Consistently(t T, period time.Duration, check func() error) {
	t.Helper()
	for start := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		last := time.Since(start) >= period
		if err := check(); err != nil {
			t.Fatalf("after %s of %s: %v", time.Since(start).Round(time.Millisecond), period, err)
		}
		if last {
			return
		}
	}
}
