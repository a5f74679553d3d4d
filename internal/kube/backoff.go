package kube

import (
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Backoff returns pauses that double from first up to longest. To start again, assign a new one.
func Backoff(first, longest time.Duration) wait.Backoff {
	// Without Steps, a wait.Backoff never grows.
	return wait.Backoff{Duration: first, Factor: 2, Cap: longest, Steps: math.MaxInt}
}

// Doubled is one of Backoff's pauses, for a caller that keeps only a count: first, doubled that many times, up to longest.
func Doubled(first time.Duration, times int, longest time.Duration) time.Duration {
	return min(first<<min(times, 16), longest)
}
