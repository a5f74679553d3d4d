package report

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/names"
)

// Events records events in one cluster. An event's name follows from what it
// says, so saying the same again, even after a restart, writes nothing while
// the cluster still has it.
type Events struct {
	client client.Client
	reader client.Reader
	said   *cache.LRUExpireCache
}

// NewEvents returns a recorder. The reader must not be a cache.
func NewEvents(c client.Client, reader client.Reader) *Events {
	return &Events{client: c, reader: reader, said: cache.NewLRUExpireCache(4096)}
}

// Warn records a warning on an object for each problem.
func (e *Events) Warn(ctx context.Context, object client.Object, problems ...model.Problem) {
	for _, problem := range problems {
		e.record(ctx, object, corev1.EventTypeWarning, problem.Reason, problem.Message)
	}
}

// Note records that something went well.
func (e *Events) Note(ctx context.Context, object client.Object, reason, message string) {
	e.record(ctx, object, corev1.EventTypeNormal, reason, model.Text(message))
}

func (e *Events) record(ctx context.Context, object client.Object, eventType, reason, message string) {
	key := client.ObjectKey{Namespace: object.GetNamespace(), Name: names.Generate(object.GetName(), string(object.GetUID()), reason, message)}
	if key.Namespace == "" {
		key.Namespace = metav1.NamespaceDefault
	}
	if _, ok := e.said.Get(key); ok {
		return
	}
	err := e.reader.Get(ctx, key, &corev1.Event{})
	if apierrors.IsNotFound(err) {
		gvk, _ := apiutil.GVKForObject(object, e.client.Scheme())
		now := metav1.Now()
		err = client.IgnoreAlreadyExists(e.client.Create(ctx, &corev1.Event{
			ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name},
			InvolvedObject: corev1.ObjectReference{
				APIVersion: gvk.GroupVersion().String(), Kind: gvk.Kind,
				Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(),
			},
			Type: eventType, Reason: reason, Message: message,
			Source: corev1.EventSource{Component: v1alpha1.Manager}, ReportingController: v1alpha1.Manager + "/controller",
			FirstTimestamp: now, LastTimestamp: now, Count: 1,
		}, client.FieldOwner(v1alpha1.Manager)))
	}
	if err != nil {
		log.FromContext(ctx).Error(err, "could not record an event", "reason", reason, "message", message)
		return
	}
	e.said.Add(key, struct{}{}, 10*time.Minute)
}
