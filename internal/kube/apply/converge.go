package apply

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/model/owned"
)

// create creates next, which is want with what every new object gets.
func create[T any, P kube.Pointer[T]](ctx context.Context, w *Writer, want, next P) (P, Writes) {
	key, id := historyKey{writeKey: keyOf(want)}, fingerprintOf(want)
	past := w.histories.get(key)
	if past.want == id && time.Now().Before(past.repairAt()) {
		write := w.postponeRepair(key, want, past)
		write.Result = Refused
		return nil, Writes{write}
	}
	writes := w.send("create", next, id, func() error { return w.client.Create(ctx, next, client.FieldOwner(v1alpha1.Manager)) })
	if !writes.Succeeded() {
		return nil, writes
	}
	if owner, _ := owned.Of(want); !owner.Owns(next) {
		return nil, append(writes, w.undoCreate(ctx, next, id)...)
	}
	w.histories.update(key, func(h *history) {
		h.wrote(id, h.want == id, "")
		past = *h
	})
	return next, append(writes, unsettled(next, past)...)
}

// undoCreate deletes an object whose marks admission has removed, since no later pass could tell that it is Patchbay's.
func (w *Writer) undoCreate(ctx context.Context, created client.Object, want fingerprint) Writes {
	writes := w.send("delete", created, want, func() error {
		return w.client.Delete(ctx, created, client.Preconditions{UID: new(created.GetUID())})
	})
	refusal := newWrite(created, Refused, fmt.Errorf(
		"%s: admission changes the marks that say it is Patchbay's (the annotation %s and the managed-by label); "+
			"exempt Patchbay from that policy or webhook", describe(created), v1alpha1.AnnotationOwner))
	refusal.ShowOn = nil
	w.histories.update(historyKey{writeKey: keyOf(created)}, func(h *history) {
		h.failure, h.failedWant, h.retryAt = refusal, want, time.Now().Add(alteredRetry)
	})
	return append(writes, refusal)
}

// update says how to bring one stored object, or its status, up to date.
type update[P client.Object] struct {
	// verb is update or status.
	verb string
	// want identifies what the update is for.
	want func() fingerprint
	// yields is true if the update ends a fight by giving in, so it need not wait as a repair would.
	yields bool
	// plan returns a stored object as it should be, and whether that differs. The result may share memory with anything.
	plan func(stored P) (next P, differs bool)
	// send is given a copy of the plan, which it overwrites with the API server's reply.
	send func(next P) error
}

// converge sends an update, unless its history shows that to be useless. It returns the object as it now is.
func converge[P client.Object](w *Writer, have P, u update[P]) (P, Writes) {
	key := historyKey{keyOf(have), u.verb == "status"}
	past := w.histories.get(key)
	next, differs := u.plan(have)
	if !differs {
		return have, unsettled(have, past)
	}
	id := u.want()
	repair := past.want == id && !u.yields
	var before difference
	if repair || past.admitted != 0 {
		before = differenceOf(have, next)
	}
	switch {
	case past.admitted != 0 && past.admitted == before.id:
		if past.altered == nil || time.Since(past.writtenAt) < alteredRetry {
			return have, unsettled(have, past)
		}
		repair = false
	case repair && time.Now().Before(past.repairAt()):
		return have, Writes{w.postponeRepair(key, have, past)}
	}

	stored := clone(next) // the reply is decoded into it
	writes := w.send(u.verb, stored, id, func() error { return u.send(stored) })
	if !writes.Succeeded() {
		return have, writes
	}
	admitted, altered := admissionsWork(stored, u)
	w.histories.update(key, func(h *history) {
		if u.yields {
			h.repairs = 0
		}
		h.wrote(id, repair, before.fields)
		h.admitted, h.altered = admitted, altered
		past = *h
	})
	return stored, append(writes, unsettled(stored, past)...)
}

// admissionsWork compares an update's result with what was wanted. To fill in what Patchbay left unset is no alteration.
func admissionsWork[P client.Object](stored P, u update[P]) (admitted fingerprint, altered error) {
	next, differs := u.plan(stored)
	if !differs {
		return 0, nil
	}
	after := differenceOf(stored, next)
	if after.id != 0 && !equality.Semantic.DeepDerivative(next, stored) {
		altered = fmt.Errorf("%s: the API server does not store %s as Patchbay sends it; "+
			"exempt Patchbay from the policy or webhook that changes it", describe(stored), after.fields)
	}
	return after.id, altered
}

// unsettled reports what is still wrong with an object that needs no write now. A fight is reported until a repair has
// lasted, or a condition would flap with each one.
func unsettled(object client.Object, past history) (writes Writes) {
	if wait := settleTime - time.Since(past.undoneAt); past.contested() && wait > 0 {
		writes = append(writes, contested(object, past, wait))
	}
	if wait := alteredRetry - time.Since(past.writtenAt); past.altered != nil && wait > 0 {
		write := newWrite(object, Overridden, past.altered)
		write.RetryAfter = wait
		writes = append(writes, write)
	}
	return writes
}

func (w *Writer) postponeRepair(key historyKey, object client.Object, past history) Write {
	w.histories.update(key, func(h *history) { h.undoneAt = time.Now() })
	return contested(object, past, time.Until(past.repairAt()))
}

func contested(object client.Object, past history, wait time.Duration) Write {
	what := "deleting it"
	if past.repaired != "" {
		what = "changing " + past.repaired
	}
	write := newWrite(object, Overridden, fmt.Errorf(
		"%s: another writer keeps %s, so Patchbay repairs it less and less often; make that writer leave it alone", describe(object), what))
	write.RetryAfter = wait
	return write
}
