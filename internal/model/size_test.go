package model

import (
	"runtime"
	"strconv"
	"testing"

	discoveryv1 "k8s.io/api/discovery/v1"
)

func TestSizeOfIsNearTheMemoryThatIsTaken(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	for name, endpoint := range map[string]func(i int) discoveryv1.Endpoint{
		"empty": func(int) discoveryv1.Endpoint { return discoveryv1.Endpoint{} },
		"with maps": func(i int) discoveryv1.Endpoint {
			return discoveryv1.Endpoint{Addresses: []string{strconv.Itoa(i)}, DeprecatedTopology: map[string]string{"a": ""}}
		},
	} {
		before := heap()
		slice := &discoveryv1.EndpointSlice{Endpoints: make([]discoveryv1.Endpoint, 50_000)}
		for i := range slice.Endpoints {
			slice.Endpoints[i] = endpoint(i)
		}
		if taken, size := heap()-before, SizeOf(slice); size < taken*3/4 || size > taken*5/4 {
			t.Errorf("%s: %d bytes are counted as %d", name, taken, size)
		}
	}
}
