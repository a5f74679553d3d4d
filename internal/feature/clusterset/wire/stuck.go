package wire

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"patchbay.dev/patchbay/internal/model"
)

// MaxStuckBytes bounds the heartbeat's list of stuck Services.
const MaxStuckBytes = 4096

const everything = "*"

// Stuck names the Services whose part of an outbox is out of date, and cannot be written.
// Its items are sorted, and each is NAMESPACE/NAME, NAMESPACE/* or *.
type Stuck []string

// AllStuck names every Service.
func AllStuck() Stuck { return Stuck{everything} }

// NewStuck names each Service. If that would be too long, it names whole namespaces, those with the most first, or
// else everything.
func NewStuck(services []types.NamespacedName) Stuck {
	byNamespace, sizes, size := map[string][]string{}, map[string]int{}, 0
	for _, key := range services {
		item := key.String()
		byNamespace[key.Namespace] = append(byNamespace[key.Namespace], item)
		sizes[key.Namespace] += len(item) + 1
		size += len(item) + 1
	}
	longestFirst := func(a, b string) int { return cmp.Or(sizes[b]-sizes[a], cmp.Compare(a, b)) }
	var stuck Stuck
	for _, namespace := range slices.SortedFunc(maps.Keys(byNamespace), longestFirst) {
		items := byNamespace[namespace]
		if size > MaxStuckBytes {
			items = []string{namespace + "/" + everything}
			size += len(items[0]) + 1 - sizes[namespace]
		}
		stuck = append(stuck, items...)
	}
	if size > MaxStuckBytes {
		return AllStuck()
	}
	slices.Sort(stuck)
	return stuck
}

// ParseStuck reads what String wrote. It drops items that are not valid. A list that is too long stands for everything.
func ParseStuck(text string) Stuck {
	if len(text) > MaxStuckBytes {
		return AllStuck()
	}
	stuck := model.Filter(model.SplitList(text), func(item string) bool {
		namespace, name, _ := strings.Cut(item, "/")
		return item == everything || validDNSLabel(namespace) && (name == everything || validDNSLabel(name))
	})
	slices.Sort(stuck)
	return slices.Compact(stuck)
}

// String is the value of the heartbeat's annotation.
func (s Stuck) String() string { return strings.Join(s, ",") }

// Has reports whether a Service is stuck.
func (s Stuck) Has(service types.NamespacedName) bool {
	has := func(item string) bool {
		_, found := slices.BinarySearch(s, item)
		return found
	}
	return len(s) > 0 && (has(service.String()) || has(service.Namespace+"/"+everything) || has(everything))
}

// Summary names the first few, for a message.
func (s Stuck) Summary() string {
	const most = 3
	if len(s) > most {
		return strings.Join(s[:most], ", ") + " and more"
	}
	return strings.Join(s, ", ")
}
