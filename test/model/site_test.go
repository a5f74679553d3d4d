package model_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/internal/demo/sandbox"
	"patchbay.dev/patchbay/test/harness"
)

// site is one cluster, and what its users have done in it.
type site struct {
	*harness.Cluster
	process
	t     *testing.T
	index int
	// down is true while the API server is.
	down   bool
	record record

	backup       sandbox.Backup
	backupRecord record
}

// record has each object that a user wrote, as the API server answered. It is
// all that the oracle knows of a cluster. Its objects never change.
type record map[id]client.Object

type id struct {
	kind            reflect.Type
	namespace, name string
}

func idOf(object client.Object) id {
	return id{reflect.TypeOf(object), object.GetNamespace(), object.GetName()}
}

func (i id) String() string {
	return fmt.Sprintf("%s %s/%s", i.kind.Elem().Name(), i.namespace, i.name)
}

// find returns nil if no user wrote such an object.
func find[P client.Object](s *site, namespace, name string) P {
	object, _ := s.record[id{reflect.TypeFor[P](), namespace, name}].(P)
	return object
}

// all returns a namespace's objects of one kind, by name.
func all[P client.Object](s *site, namespace string) (objects []P) {
	for _, object := range s.record {
		if typed, ok := object.(P); ok && object.GetNamespace() == namespace {
			objects = append(objects, typed)
		}
	}
	slices.SortFunc(objects, func(a, b P) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return objects
}

func (s *site) nodeAddress() string { return fmt.Sprint("192.0.2.", s.index+1) }

// put applies a manifest, as a GitOps tool would. A Service may be refused,
// since it can land on one of Patchbay's that it does not fit.
func (s *site) put(object client.Object) {
	s.t.Helper()
	s.checkUntouched(object)
	kind, err := s.GroupVersionKindFor(object)
	harness.Must(s.t, err)
	object.GetObjectKind().SetGroupVersionKind(kind)
	manifest, err := json.Marshal(object)
	harness.Must(s.t, err)
	_, isService := object.(*corev1.Service)
	harness.Eventually(s.t, func() error {
		answer := blank(object)
		err := s.Patch(s.t.Context(), answer, client.RawPatch(types.ApplyPatchType, manifest), client.FieldOwner("user"), client.ForceOwnership)
		if isService && apierrors.IsInvalid(err) {
			return nil
		}
		if err == nil && answer.GetDeletionTimestamp() == nil {
			s.record[idOf(object)] = answer
		}
		return err
	})
}

// drop deletes an object if a user wrote it.
func (s *site) drop(object client.Object) {
	s.t.Helper()
	if s.record[idOf(object)] == nil {
		return
	}
	s.checkUntouched(object)
	harness.Eventually(s.t, func() error { return client.IgnoreNotFound(s.Delete(s.t.Context(), blank(object))) })
	delete(s.record, idOf(object))
}

func blank(object client.Object) client.Object {
	empty, _ := reflect.New(reflect.TypeOf(object).Elem()).Interface().(client.Object)
	empty.SetNamespace(object.GetNamespace())
	empty.SetName(object.GetName())
	return empty
}

// checkUntouched runs before a user's write, which would hide what Patchbay had done to the object.
func (s *site) checkUntouched(object client.Object) {
	s.t.Helper()
	written := s.record[idOf(object)]
	if written == nil {
		return
	}
	live := blank(object)
	harness.Eventually(s.t, func() error { return client.IgnoreNotFound(s.Reload(live)) })
	s.checkSame(written, live)
}

func (s *site) checkSame(written, live client.Object) {
	s.t.Helper()
	if live == nil || live.GetUID() != written.GetUID() {
		s.t.Fatalf("a foreign object was deleted: %s in %s", idOf(written), s.Name)
	}
	if before, after := fingerprint(written), fingerprint(live); before != after {
		s.t.Fatalf("a foreign object was changed: %s in %s\nfrom %s\nto   %s", idOf(written), s.Name, before, after)
	}
}

// fingerprint covers all but what Patchbay is asked to write: status, finalizers on its own kinds, and attached ports.
func fingerprint(object client.Object) string {
	text := fmt.Sprint(object.GetGeneration(), object.GetLabels(), object.GetAnnotations(), object.GetOwnerReferences(), object.GetDeletionTimestamp())
	if service, ok := object.(*corev1.Service); ok {
		spec := service.Spec.DeepCopy()
		spec.Ports = slices.DeleteFunc(spec.Ports, isAttached)
		text += fmt.Sprint(service.Finalizers, spec)
	}
	return text
}

func isAttached(port corev1.ServicePort) bool { return strings.HasPrefix(port.Name, attachedPrefix) }

func (s *site) backUp() {
	var err error
	s.backup, err = s.Backup(s.t.Context())
	harness.Must(s.t, err)
	s.backupRecord = maps.Clone(s.record)
}

func (s *site) restore() {
	harness.Must(s.t, s.Restore(s.t.Context(), s.backup))
	s.record = maps.Clone(s.backupRecord)
}
