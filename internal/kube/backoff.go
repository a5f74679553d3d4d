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
