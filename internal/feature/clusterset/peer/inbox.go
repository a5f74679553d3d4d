package controller

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"patchbay.dev/patchbay/api/v1alpha1"
	clusterset "patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/model"
)

// inbox is what this cluster believes one peer's outbox to hold. It learns of
// additions and changes at once. It forgets only when a later heartbeat vouches
// for the absence, so neither a wiped outbox nor a lost connection withdraws anything.
//
// It is not safe for concurrent use. Methods return the Services that they affect.
type inbox struct {
	entries   map[clusterset.Name]*entry
	byService map[types.NamespacedName]map[clusterset.Name]*entry
	// missing has the entries that the outbox was not last seen to hold.
	missing map[clusterset.Name]*entry
	// suspect has the entries that may have to be reported.
	suspect map[clusterset.Name]*entry
	// present sums up the exporter's objects that the outbox was last seen to hold.
	present clusterset.Digest
	ranges  model.Ranges
}

// entry is one object of an outbox.
type entry struct {
	name clusterset.Name
	// content is the last that was acceptable, if any ever was.
	content content
	// allowed is the content's slice, less the addresses that are not allowed.
	allowed *clusterset.Slice
	// refused says why the object's latest version was not taken, and dropped why some addresses were not.
	refused, dropped error
	// countedFor is the Service under which the entry is in the inbox's digest, while it is.
	countedFor types.NamespacedName
	// recalled is true of what was read back from this cluster and not yet seen in the outbox.
	recalled bool
}

// content is a definition or a slice.
type content struct {
	definition *v1alpha1.Definition
	slice      *clusterset.Slice
}

func (c content) service() (types.NamespacedName, bool) {
	switch {
	case c.definition != nil:
		return types.NamespacedName{Namespace: c.definition.Namespace, Name: c.definition.Name}, true
	case c.slice != nil:
		return c.slice.Service, true
	}
	return types.NamespacedName{}, false
}

func newInbox() *inbox {
	return &inbox{
		entries: map[clusterset.Name]*entry{}, byService: map[types.NamespacedName]map[clusterset.Name]*entry{},
		missing: map[clusterset.Name]*entry{}, suspect: map[clusterset.Name]*entry{},
	}
}

func (in *inbox) entry(name clusterset.Name) *entry {
	if in.entries[name] == nil {
		in.entries[name] = &entry{name: name}
	}
	return in.entries[name]
}

// see takes an object that the outbox holds. If it was refused, the version before stands.
// madeFor is empty for an object that the exporter did not make, and so does not vouch for.
func (in *inbox) see(name clusterset.Name, c content, refused error, madeFor types.NamespacedName) []types.NamespacedName {
	e := in.entry(name)
	delete(in.missing, name)
	in.count(e, madeFor)
	if key, ok := c.service(); refused == nil && ok && in.byService[key][name] == nil && len(in.byService[key]) >= clusterset.MaxObjectsPerService {
		refused = fmt.Errorf("its Service has more than the limit of %d slices", clusterset.MaxObjectsPerService)
	}
	if errors.Is(refused, clusterset.ErrUnknownMode) {
		c, refused = content{}, nil
	}
	if e.refused = refused; refused != nil {
		in.suspect[name] = e
		return nil
	}
	e.recalled = false
	return in.fill(e, c)
}

// recall takes what this cluster imported earlier, unless the outbox has been seen to hold something newer.
func (in *inbox) recall(name clusterset.Name, c content) {
	if e := in.entries[name]; e == nil {
		in.missing[name] = in.entry(name)
	} else if _, filled := e.content.service(); filled {
		return
	}
	in.entries[name].recalled = true
	in.fill(in.entries[name], c)
}

// miss notes that the outbox no longer holds an object.
func (in *inbox) miss(name clusterset.Name) {
	if e := in.entries[name]; e != nil {
		in.count(e, types.NamespacedName{})
		in.missing[name] = e
		if _, filled := e.content.service(); !filled {
			in.forget(e)
		}
	}
}

// missAll notes that nothing is known of what the outbox holds now.
func (in *inbox) missAll() {
	for name := range in.entries {
		in.miss(name)
	}
}

// vouch forgets what is missing, where a heartbeat says that it is meant to be.
func (in *inbox) vouch(intended *clusterset.Digest) (affected []types.NamespacedName) {
	for _, e := range in.missing {
		if key, _ := e.content.service(); in.present.AgreesOn(key, intended) {
			affected = append(affected, in.forget(e)...)
		}
	}
	return affected
}

// forgetMissing forgets all that is missing, vouched for or not.
func (in *inbox) forgetMissing() {
	for _, e := range in.missing {
		in.forget(e)
	}
}

func (in *inbox) forget(e *entry) []types.NamespacedName {
	affected := in.fill(e, content{})
	delete(in.entries, e.name)
	delete(in.missing, e.name)
	delete(in.suspect, e.name)
	return affected
}

// limit sets the ranges outside which addresses are dropped.
func (in *inbox) limit(ranges model.Ranges) []types.NamespacedName {
	if slices.Equal(ranges, in.ranges) {
		return nil
	}
	in.ranges = ranges
	for _, e := range in.entries {
		in.fill(e, e.content)
	}
	return in.services("")
}

func (in *inbox) count(e *entry, service types.NamespacedName) {
	if e.countedFor == service {
		return
	}
	for _, key := range []types.NamespacedName{e.countedFor, service} {
		if key.Name != "" {
			in.present.Toggle(key, e.name)
		}
	}
	e.countedFor = service
}

func (in *inbox) fill(e *entry, c content) (affected []types.NamespacedName) {
	key, filled := c.service()
	if old, ok := e.content.service(); ok && (!filled || old != key) {
		if delete(in.byService[old], e.name); len(in.byService[old]) == 0 {
			delete(in.byService, old)
		}
		affected = append(affected, old)
	}
	e.content, e.allowed, e.dropped = c, nil, nil
	if c.slice != nil {
		e.allowed, e.dropped = c.slice.Within(in.ranges)
	}
	if delete(in.suspect, e.name); e.refused != nil || e.dropped != nil || filled && clusterset.Protected(key.Namespace) {
		in.suspect[e.name] = e
	}
	if !filled {
		return affected
	}
	if in.byService[key] == nil {
		in.byService[key] = map[clusterset.Name]*entry{}
	}
	in.byService[key][e.name] = e
	return append(affected, key)
}

// offers returns what the outbox holds for a Service, as copies of base, one for each mode.
func (in *inbox) offers(key types.NamespacedName, base clusterset.Offer) (offers []clusterset.Offer) {
	for _, mode := range []v1alpha1.Mode{v1alpha1.ModeExport, v1alpha1.ModeGlobal} {
		offer := base
		offer.Mode = mode
		for _, e := range in.byService[key] {
			if definition := e.content.definition; definition != nil && definition.Mode == mode {
				offer.Definition = definition
			} else if e.allowed != nil && e.allowed.Mode == mode {
				offer.Slices, offer.Recalled = append(offer.Slices, e.allowed), offer.Recalled || e.recalled
			}
		}
		if offer.Definition != nil || len(offer.Slices) > 0 {
			offers = append(offers, offer)
		}
	}
	return offers
}

// services lists those in a namespace, or all if that is empty.
func (in *inbox) services(namespace string) (keys []types.NamespacedName) {
	for key := range in.byService {
		if namespace == "" || key.Namespace == namespace {
			keys = append(keys, key)
		}
	}
	return keys
}

// rejections says, in order, what was not taken. permitted judges a protected namespace.
func (in *inbox) rejections(permitted func(namespace string) bool) (reasons []string) {
	for _, name := range slices.Sorted(maps.Keys(in.suspect)) {
		e := in.suspect[name]
		switch key, _ := e.content.service(); {
		case e.refused != nil:
			reasons = append(reasons, fmt.Sprintf("%.100s: %v", name, e.refused))
		case clusterset.Protected(key.Namespace) && !permitted(key.Namespace):
			reasons = append(reasons, fmt.Sprintf("Service %s: importInto does not name namespace %s", key, key.Namespace))
		case e.dropped != nil:
			reasons = append(reasons, e.dropped.Error())
		}
	}
	return reasons
}
