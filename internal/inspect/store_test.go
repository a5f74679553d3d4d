package inspect

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/model"
)

func TestMain(m *testing.M) {
	// A fixed seed unless -rapid.seed names another.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func keysIn(t *rapid.T, reader client.Reader, options ...client.ListOption) (keys []string) {
	found, err := kube.List[corev1.Service](context.Background(), reader, options...)
	if err != nil {
		t.Fatal(err)
	}
	for _, service := range found {
		keys = append(keys, client.ObjectKeyFromObject(service).String())
	}
	slices.Sort(keys)
	return keys
}

func TestAStoreAnswersAsAnAPIServerDoes(t *testing.T) {
	namespaces, values := rapid.SampledFrom([]string{"a", "a-b", "ab", "b"}), rapid.SampledFrom([]string{"x", "y"})
	byTier := kube.LabelIndex("tier")
	rapid.Check(t, func(t *rapid.T) {
		store, server := &Store{}, fake.NewClientBuilder()
		for i := range rapid.IntRange(0, 8).Draw(t, "count") {
			service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{
				Namespace: namespaces.Draw(t, "namespace"), Name: fmt.Sprint("s", i),
				Labels: map[string]string{"tier": values.Draw(t, "tier"), "app": values.Draw(t, "app")},
			}}
			store.Add(service, service)
			server.WithObjects(service.DeepCopy())
			keysIn(t, store, byTier.Is("x")) // an index that exists must follow later additions
		}
		all := []client.ListOption{
			client.InNamespace(namespaces.Draw(t, "in")), byTier.Is(values.Draw(t, "by")),
			client.MatchingLabels{"app": values.Draw(t, "with")},
		}
		options := model.Filter(all, func(client.ListOption) bool { return rapid.Bool().Draw(t, "use") })
		uncached := kube.Uncached(server.Build())
		if got, want := keysIn(t, store, options...), keysIn(t, uncached, options...); !slices.Equal(got, want) {
			t.Fatalf("the store lists %v, and the server %v", got, want)
		}
		key := client.ObjectKey{Namespace: namespaces.Draw(t, "get"), Name: "s0"}
		got, gotErr := kube.Find[corev1.Service](context.Background(), store, key)
		want, wantErr := kube.Find[corev1.Service](context.Background(), uncached, key)
		if gotErr != nil || wantErr != nil || (got == nil) != (want == nil) {
			t.Fatalf("the store finds %v (%v), and the server %v (%v)", got, gotErr, want, wantErr)
		}
	})
}

func TestOnlyAKindThatWasNeverAddedIsReadFromTheCluster(t *testing.T) {
	web := metav1.ObjectMeta{Namespace: "shop", Name: "web"}
	store := &Store{fallback: fake.NewClientBuilder().WithObjects(&corev1.Service{ObjectMeta: web}, &corev1.Pod{ObjectMeta: web}).Build()}
	store.Add(&corev1.Service{})
	services, servicesErr := kube.List[corev1.Service](t.Context(), store)
	pods, podsErr := kube.List[corev1.Pod](t.Context(), store)
	if err := errors.Join(servicesErr, podsErr); err != nil || len(services) != 0 || len(pods) != 1 {
		t.Errorf("got %d Services and %d Pods (%v), want only the Pod", len(services), len(pods), err)
	}
}
