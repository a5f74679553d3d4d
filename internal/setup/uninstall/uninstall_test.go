package uninstall

import (
	"context"
	"errors"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/model/owned"
	"patchbay.dev/patchbay/internal/setup/cleanup"
)

func titles(u *Uninstaller) (all []string) {
	for _, step := range u.steps() {
		all = append(all, step.Title)
	}
	return all
}

func TestAFeaturesStepsRunOnlyInAPurgeAndInASafeOrder(t *testing.T) {
	nothing := func(context.Context, cleanup.Cluster) ([]cleanup.Action, error) { return nil, nil }
	u := &Uninstaller{Features: []cleanup.Feature{
		{UsersObjects: cleanup.Step{Title: "users'", Find: nothing}},
		{Elsewhere: cleanup.Step{Title: "elsewhere", Find: nothing}},
	}}
	if got := titles(u); !slices.Equal(got, []string{"Stop the controller"}) {
		t.Errorf("without a purge, the steps are %q", got)
	}
	u.Purge = true
	want := []string{
		"Revert CoreDNS", "Stop the controller", "elsewhere", "Undo changes to objects that stay", "Delete what the controller made",
		"users'", "Delete the objects of Patchbay's kinds",
	}
	if got := titles(u); !slices.Equal(got[:len(want)], want) {
		t.Errorf("the steps are %q, want them to begin %q", got, want)
	}
}

func TestOnlyWhatIsStillOursIsDeleted(t *testing.T) {
	service := func(name string, role owned.Role) *corev1.Service {
		s := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}}
		if role != "" {
			owned.Owner{Role: role, Name: name}.Mark(s)
		}
		return s
	}
	takenOver := service("taken-over", owned.App)
	c := fake.NewClientBuilder().WithScheme(kube.Scheme).
		WithObjects(service("ours", owned.Import), service("users", ""), service("hosts", owned.Tenant), takenOver).Build()
	generatesServices := cleanup.Feature{Generated: []client.Object{&corev1.Service{}}}
	u := &Uninstaller{Cluster: cleanup.Cluster{Client: c}, Features: []cleanup.Feature{generatesServices, generatesServices}}
	actions, err := u.findGenerated(t.Context(), u.Cluster)
	if err != nil || len(actions) != 2 {
		t.Fatalf("the plan has %d deletions (%v), want 2", len(actions), err)
	}

	takenOver.Annotations[corev1.LastAppliedConfigAnnotation] = "{}"
	if err := errors.Join(c.Update(t.Context(), takenOver), cleanup.Perform(t.Context(), actions)); err != nil {
		t.Fatal(err)
	}
	left, err := kube.List[corev1.Service](t.Context(), c)
	var names []string
	for _, s := range left {
		names = append(names, s.Name)
	}
	if want := []string{"hosts", "taken-over", "users"}; err != nil || !slices.Equal(names, want) {
		t.Errorf("%v are left (%v), want %v", names, err, want)
	}
}
