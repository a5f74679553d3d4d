package apply

import (
	"maps"
	"sync"
	"time"

	"patchbay.dev/patchbay/internal/kube"
)

const (
	// failuresLastAfter is how long a write may fail, for any reason, before it counts as refused.
	failuresLastAfter = 5 * time.Second
	// A refused write is not sent again for a pause that doubles within these bounds.
	minRefusalPause, maxRefusalPause = 50 * time.Millisecond, 5 * time.Second

	// freeRepairs is how often a write is repeated at once. Someone who edits an object a few times is not fighting over it.
	freeRepairs = 3
	// After those, the pause before each repair doubles within these bounds.
	minRepairPause, maxRepairPause = 2 * time.Second, time.Minute
	// settleTime is how long a repair must stay for the fight to count as over.
	settleTime = 15 * time.Second
	// alteredRetry is how often a write that admission alters is sent again, in case the policy has changed.
	alteredRetry = time.Minute

	// A history is forgotten this long after the last write. What admission did is kept longer, since it ends only
	// with a change.
	forgetAfter, forgetAdmissionAfter = 5 * time.Minute, 24 * time.Hour
)

// history is what became of the latest writes to one object. It keeps Patchbay from
// repeating a write that is refused, that admission changes, or that another writer undoes.
type history struct {
	// want is what the last write that succeeded was for, and writtenAt its time.
	want      fingerprint
	writtenAt time.Time
	// repairs counts the writes that only put back what had been written before, and repaired names the last one's fields.
	repairs  int
	repaired string
	// repairedAt is the time of the last repair, and undoneAt when the object was last found to need one.
	repairedAt, undoneAt time.Time

	// admitted is how the stored object differed from the last update. altered says how, unless admission only added to it.
	admitted fingerprint
	altered  error
	// irreplaceable is a Service that admission changes, as it is created, in a way that no update can undo.
	irreplaceable fingerprint

	// failure is the last write, if it failed. failedWant is what it was for.
	failure               Write
	failedWant            fingerprint
	failures              int
	failingSince, retryAt time.Time
}

// contested reports whether another writer keeps undoing Patchbay's writes.
func (h history) contested() bool { return h.repairs >= freeRepairs }

// repairAt is the earliest time for the next repair.
func (h history) repairAt() time.Time {
	if !h.contested() {
		return time.Time{}
	}
	return h.repairedAt.Add(kube.Doubled(minRepairPause, h.repairs-freeRepairs, maxRepairPause))
}

// wrote records a write that succeeded. If it was a repair, fields names what it put back, or is empty for all.
func (h *history) wrote(want fingerprint, repair bool, fields string) {
	now := time.Now()
	if repair {
		h.repairs, h.repaired, h.repairedAt, h.undoneAt = h.repairs+1, fields, now, now
	} else if now.Sub(h.undoneAt) > settleTime {
		h.repairs = 0
	}
	h.want, h.writtenAt = want, now
}

func (h history) expired(now time.Time) bool {
	keep := forgetAfter
	if h.admitted != 0 || h.irreplaceable != 0 {
		keep = forgetAdmissionAfter
	}
	return now.Sub(h.writtenAt) > keep && now.Sub(h.retryAt) > forgetAfter
}

// histories has a history for each object, and another for its status. Only one pass at a time writes an object.
type histories struct {
	mu         sync.Mutex
	byKey      map[historyKey]storedHistory
	lastPruned time.Time
}

type historyKey struct {
	writeKey
	status bool
}

// storedHistory is small for the many objects to which nothing has happened but a write.
type storedHistory struct {
	want      fingerprint
	writtenAt time.Time
	troubled  *history
}

func store(h history) storedHistory {
	if h.repairs == 0 && h.admitted == 0 && h.irreplaceable == 0 && h.retryAt.IsZero() {
		return storedHistory{want: h.want, writtenAt: h.writtenAt}
	}
	return storedHistory{troubled: new(h)}
}

// load returns false for a history that has expired, or was never stored.
func (s storedHistory) load() (history, bool) {
	h := history{want: s.want, writtenAt: s.writtenAt}
	if s.troubled != nil {
		h = *s.troubled
	}
	if h.expired(time.Now()) {
		return history{}, false
	}
	return h, true
}

func (h *histories) get(key historyKey) history {
	h.mu.Lock()
	defer h.mu.Unlock()
	past, _ := h.byKey[key].load()
	return past
}

func (h *histories) update(key historyKey, change func(*history)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := time.Now()
	if h.byKey == nil {
		h.byKey = map[historyKey]storedHistory{}
	}
	if now.Sub(h.lastPruned) > forgetAfter {
		maps.DeleteFunc(h.byKey, func(_ historyKey, stored storedHistory) bool {
			_, current := stored.load()
			return !current
		})
		h.lastPruned = now
	}
	past, _ := h.byKey[key].load()
	change(&past)
	if past.expired(now) {
		delete(h.byKey, key)
	} else {
		h.byKey[key] = store(past)
	}
}
