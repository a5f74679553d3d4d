package wire_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"patchbay.dev/patchbay/internal/feature/clusterset/wire"
)

func TestEveryStuckServiceIsNamedWithinTheLimit(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for range 200 {
		var services []types.NamespacedName
		namespaces := 1 + rng.IntN(1<<rng.IntN(11))
		for i := range rng.IntN(1 << rng.IntN(12)) {
			services = append(services, types.NamespacedName{Namespace: fmt.Sprint("team-", rng.IntN(namespaces)), Name: fmt.Sprint("s", i)})
		}
		text := wire.NewStuck(services).String()
		stuck := wire.ParseStuck(text)
		if len(text) > wire.MaxStuckBytes || slices.ContainsFunc(services, func(key types.NamespacedName) bool { return !stuck.Has(key) }) {
			t.Fatalf("%d Services are written as %d bytes: %.200s", len(services), len(text), text)
		}
		if healthy := (types.NamespacedName{Namespace: "team-0", Name: "healthy"}); len(services) < 200 && stuck.Has(healthy) {
			t.Fatalf("%d Services are written as %.200s, which names more", len(services), text)
		}
	}
}

func TestOnlyTheWorstNamespaceIsNamedWhole(t *testing.T) {
	services := []types.NamespacedName{{Namespace: "shop", Name: "web"}}
	for i := range 1000 {
		services = append(services, types.NamespacedName{Namespace: "other", Name: fmt.Sprint("s", i)})
	}
	if got := wire.NewStuck(services).String(); got != "other/*,shop/web" {
		t.Errorf("got %.200s", got)
	}
}

func FuzzParseStuck(f *testing.F) {
	for _, seed := range []string{"", "*", "shop/web, other/*", "a/b/c,\x1b[2J/x,/", strings.Repeat("a/b,", 2000)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		stuck := wire.ParseStuck(text)
		written := stuck.String()
		if len(written) > wire.MaxStuckBytes || strings.Trim(written, "abcdefghijklmnopqrstuvwxyz0123456789-/*,") != "" ||
			!slices.Equal(wire.ParseStuck(written), stuck) {
			t.Errorf("%q is read as %q", text, written)
		}
	})
}
