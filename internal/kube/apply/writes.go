package apply

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/owned"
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
	// Refused means that the API server turned the write down, or that it has been failing for some seconds.
	Refused
	// Failed is any other failure, such as an outage or throttling.
	Failed
	// Overridden means that admission or another writer has the last word on a part of the object, and that Patchbay
	// has backed off. It is to be reported, but holds nothing up.
	Overridden
)

// Write is one write that was wanted. An object that is already as wanted has none.
type Write struct {
	// Verb is create, update, apply, status or delete. It is empty if no request was sent.
	Verb, Kind string
	Object     client.ObjectKey
	// ShowOn are the objects that get an event if the write is refused or overridden. By default that is the object
	// itself, if it exists.
	ShowOn []client.Object
	Result Result
	// Err says why, unless the result is Written or Stale.
	Err error
	// RetryAfter, if set, is when the same pass would get another result.
	RetryAfter time.Duration
	// Handled means that the feature reports and retries this failure itself.
	Handled bool
}

// Writes are the writes of a pass, or of a part of one.
type Writes []Write

// StaleCache is for a pass that finds by itself that it must wait for the cache.
func StaleCache() Writes { return Writes{{Result: Stale}} }

// NotAttempted is for a write that could not be prepared, as when a read has failed.
func NotAttempted(err error) Writes { return Writes{{Result: Failed, Err: err}} }

// Succeeded reports whether no write is still to be made.
func (w Writes) Succeeded() bool { return !w.Has(Stale, NameTaken, Refused, Failed) }

// Has reports whether any write has one of the results.
func (w Writes) Has(results ...Result) bool {
	return slices.ContainsFunc(w, func(write Write) bool { return slices.Contains(results, write.Result) })
}

// Only returns the writes that have one of the results.
func (w Writes) Only(results ...Result) Writes {
	return model.Filter(w, func(write Write) bool { return slices.Contains(results, write.Result) })
}

// Without returns the writes that do not have a result.
func (w Writes) Without(result Result) Writes {
	return model.Filter(w, func(write Write) bool { return write.Result != result })
}

// mostErrors is how many fit in a message.
const mostErrors = 10

// Err joins the errors of the writes that failed. Stale and Overridden are not failures.
func (w Writes) Err() error {
	var errs []error
	for _, write := range w {
		if write.Err != nil && write.Result != Overridden {
			errs = append(errs, write.Err)
		}
	}
	// A cache lists in no fixed order, and a status that holds these words must not be rewritten for that.
	slices.SortFunc(errs, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
	var joined error
	for i, err := range errs[:min(len(errs), mostErrors)] {
		if i > 0 {
			err = fmt.Errorf("%w; %w", joined, err)
		}
		joined = err
	}
	return joined
}

// For returns the writes, to be shown on the objects that a user wrote. With none, it changes nothing.
func (w Writes) For(objects ...client.Object) Writes {
	if len(objects) == 0 {
		return w
	}
	shown := slices.Clone(w)
	for i := range shown {
		shown[i].ShowOn = objects
	}
	return shown
}

// AsHandled returns the writes with Handled set.
func (w Writes) AsHandled() Writes {
	handled := slices.Clone(w)
	for i := range handled {
		handled[i].Handled = true
	}
	return handled
}

// AsRepeated returns the writes as a later pass reports them when it sends no request.
func (w Writes) AsRepeated() Writes {
	repeated := slices.Clone(w)
	for i := range repeated {
		repeated[i].Verb = ""
	}
	return repeated
}

// Unhandled returns the writes that do not have Handled set.
func (w Writes) Unhandled() Writes {
	return model.Filter(w, func(write Write) bool { return !write.Handled })
}

func newWrite(object client.Object, result Result, err error) Write {
	write := Write{Kind: kube.KindName(object), Object: client.ObjectKeyFromObject(object), Result: result, Err: err}
	if object.GetUID() != "" {
		write.ShowOn = []client.Object{object}
	}
	return write
}

func nameTaken(have, want client.Object) Writes {
	return Writes{newWrite(want, NameTaken, fmt.Errorf("%s: the name is taken by an object that %s", describe(want), owned.WhyForeign(have)))}
}

// Terminating reports the objects in have that are wanted and are being deleted, for where those are of no use.
func Terminating[P client.Object](have, want []P) (writes Writes) {
	for _, object := range have {
		sameName := func(wanted P) bool { return wanted.GetName() == object.GetName() }
		if object.GetDeletionTimestamp() != nil && slices.ContainsFunc(want, sameName) {
			writes = append(writes, newWrite(object, Refused, fmt.Errorf(
				"%s is being deleted, and cannot be made again until its finalizers %v are removed", describe(object), object.GetFinalizers())))
		}
	}
	return writes
}

func describe(object client.Object) string {
	if object.GetNamespace() == "" {
		return kube.KindName(object) + " " + object.GetName()
	}
	return kube.KindName(object) + " " + object.GetNamespace() + "/" + object.GetName()
}
