package apply

import (
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/model"
)

// Result is what became of a write.
type Result int

// The results.
const (
	// Written means that the API server accepted the write.
	Written Result = iota
	// Stale means that the cache is behind the API server. It is routine: try again shortly.
	Stale
	// NameTaken means that an object which is not Patchbay's has the wanted name.
	NameTaken
	// Refused means that the API server found the write invalid or forbidden.
	Refused
	// Failed is any other failure, such as an outage or throttling.
	Failed
)

// Write is one write that was wanted. An object that is already as wanted has none.
type Write struct {
	// Verb is create, update, apply, status or delete. It is empty if no request was sent.
	Verb, Kind string
	Object     client.ObjectKey
	Result     Result
	// Err says why, unless the result is Written or Stale.
	Err error
	// Handled means that the feature reports and retries this failure itself.
	Handled bool
}

// Writes are the writes of a pass, or of a part of one.
type Writes []Write

// StaleCache is for a pass that finds by itself that it must wait for the cache.
func StaleCache() Writes { return Writes{{Result: Stale}} }

// NotAttempted is for a write that could not be prepared, as when a read has failed.
func NotAttempted(err error) Writes { return Writes{{Result: Failed, Err: err}} }

// Succeeded reports whether everything is now as wanted.
func (w Writes) Succeeded() bool { return !w.Has(Stale, NameTaken, Refused, Failed) }

// Has reports whether any write has one of the results.
func (w Writes) Has(results ...Result) bool {
	return slices.ContainsFunc(w, func(write Write) bool { return slices.Contains(results, write.Result) })
}

// Without returns the writes that do not have a result.
func (w Writes) Without(result Result) Writes {
	return model.Filter(w, func(write Write) bool { return write.Result != result })
}

// Err joins the writes' errors. A stale cache is not one.
func (w Writes) Err() error {
	var errs []error
	for _, write := range w {
		errs = append(errs, write.Err)
	}
	return errors.Join(errs...)
}

// AsHandled returns the writes with Handled set.
func (w Writes) AsHandled() Writes {
	handled := slices.Clone(w)
	for i := range handled {
		handled[i].Handled = true
	}
	return handled
}

// Unhandled returns the writes that do not have Handled set.
func (w Writes) Unhandled() Writes {
	return model.Filter(w, func(write Write) bool { return !write.Handled })
}

func nameTaken(want client.Object) Writes {
	err := fmt.Errorf("%s: the name is taken by an object that Patchbay did not make", describe(want))
	return Writes{{Kind: kube.KindName(want), Object: client.ObjectKeyFromObject(want), Result: NameTaken, Err: err}}
}

// recordResult remembers a request that the API server accepted, and classifies one that it did not.
func (w *Writer) recordResult(verb string, object client.Object, err error) Writes {
	write := Write{Verb: verb, Kind: kube.KindName(object), Object: client.ObjectKeyFromObject(object)}
	switch {
	case err == nil:
		w.recent.record(object, verb == "delete")
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err), apierrors.IsNotFound(err) && verb != "create":
		write.Result = Stale
	default:
		write.Result, write.Err = Failed, fmt.Errorf("%s %s: %w", verb, describe(object), err)
		if apierrors.IsInvalid(err) || apierrors.IsForbidden(err) {
			write.Result = Refused
		}
	}
	return Writes{write}
}

func describe(object client.Object) string {
	if object.GetNamespace() == "" {
		return kube.KindName(object) + " " + object.GetName()
	}
	return kube.KindName(object) + " " + object.GetNamespace() + "/" + object.GetName()
}
