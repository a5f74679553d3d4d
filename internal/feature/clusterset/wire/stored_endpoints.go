package wire

import (
	"encoding/json"
	"errors"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
)

// storedEndpoint is one entry of the endpoints annotation. The keys are short, so that a full slice fits in one.
type storedEndpoint struct {
	Address  string `json:"a"`
	Hostname string `json:"h,omitempty"`
	Zone     string `json:"z,omitempty"`
	// Conditions has the bits ready, serving and terminating.
	Conditions uint8 `json:"c"`
}

const ready, serving, terminating = 1, 2, 4

// StoreEndpoints moves an imported slice's endpoints into its annotation, where no proxy or DNS server takes them for
// addresses of this cluster. DecodeImportedSlice reads them back.
func StoreEndpoints(object *discoveryv1.EndpointSlice) {
	stored := make([]storedEndpoint, len(object.Endpoints))
	for i, e := range object.Endpoints {
		stored[i] = storedEndpoint{Address: e.Addresses[0], Hostname: ptr.Deref(e.Hostname, "")}
		// A zone is free text, which JSON may make several times longer.
		if zone := ptr.Deref(e.Zone, ""); len(validation.IsValidLabelValue(zone)) == 0 {
			stored[i].Zone = zone
		}
		is := model.SpelledOut(e)
		for bit, set := range [...]bool{*is.Ready, *is.Serving, *is.Terminating} {
			if set {
				stored[i].Conditions |= 1 << bit
			}
		}
	}
	encoded, _ := json.Marshal(stored) // strings and numbers cannot fail
	object.Annotations[v1alpha1.AnnotationEndpoints], object.Endpoints = string(encoded), nil
}

// withStoredEndpoints returns a slice with the endpoints that StoreEndpoints took out of it, if it did.
func withStoredEndpoints(object *discoveryv1.EndpointSlice) (*discoveryv1.EndpointSlice, error) {
	text, ok := object.Annotations[v1alpha1.AnnotationEndpoints]
	if !ok {
		return object, nil
	}
	var stored []storedEndpoint
	if json.Unmarshal([]byte(text), &stored) != nil || len(stored) > MaxEndpointsPerSlice {
		return nil, errors.New("its stored endpoints are not valid")
	}
	whole := *object
	whole.Endpoints = make([]discoveryv1.Endpoint, len(stored))
	for i, s := range stored {
		whole.Endpoints[i] = discoveryv1.Endpoint{Addresses: []string{s.Address}, Conditions: discoveryv1.EndpointConditions{
			Ready: new(s.Conditions&ready != 0), Serving: new(s.Conditions&serving != 0), Terminating: new(s.Conditions&terminating != 0),
		}}
		if s.Hostname != "" {
			whole.Endpoints[i].Hostname = &s.Hostname
		}
		if s.Zone != "" {
			whole.Endpoints[i].Zone = &s.Zone
		}
	}
	return &whole, nil
}
