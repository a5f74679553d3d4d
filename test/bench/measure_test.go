//go:build bench

// Package bench measures Patchbay on real control planes. docs/performance.md
// has the method and the figures. It reads /proc, so it needs Linux.
package bench

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"patchbay.dev/patchbay/test/harness"
)

// cpu is the processor time that processes have used.
func cpu(b *testing.B, pids ...int) (total time.Duration) {
	for _, pid := range pids {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		harness.Must(b, err)
		_, rest, _ := strings.Cut(string(stat), ") ")
		for _, field := range strings.Fields(rest)[11:13] { // utime and stime, in hundredths of a second
			ticks, err := strconv.Atoi(field)
			harness.Must(b, err)
			total += time.Duration(ticks) * 10 * time.Millisecond
		}
	}
	return total
}

// peakMiB is the most memory that any of the processes has had resident.
func peakMiB(b *testing.B, pids ...int) (peak float64) {
	for _, pid := range pids {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		harness.Must(b, err)
		_, rest, _ := strings.Cut(string(status), "VmHWM:")
		kib, err := strconv.Atoi(strings.Fields(rest)[0])
		harness.Must(b, err)
		peak = max(peak, float64(kib)/1024)
	}
	return peak
}

// settle waits until processes have all but stopped working.
func settle(b *testing.B, pids ...int) {
	for before := cpu(b, pids...); ; {
		time.Sleep(time.Second)
		after := cpu(b, pids...)
		if after-before <= 30*time.Millisecond {
			return
		}
		before = after
	}
}

// awaitLog waits until a log, from an offset, has a line with each of the texts.
func awaitLog(b *testing.B, log func() string, offset int, texts ...string) {
	for deadline := time.Now().Add(harness.Timeout); ; time.Sleep(5 * time.Millisecond) {
		written := log()[offset:]
		if !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(written, text) }) {
			return
		}
		if time.Now().After(deadline) {
			b.Fatalf("the log lacks one of %q:\n%s", texts, written)
		}
	}
}

// percentile is by nearest rank.
func percentile[T cmp.Ordered](samples []T, percent int) T {
	return slices.Sorted(slices.Values(samples))[(len(samples)*percent+99)/100-1]
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
