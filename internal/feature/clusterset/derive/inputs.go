// Package derive derives what clusters share: what this one publishes, and
// what it makes of its peers' publications, for exports and global Services alike.
package derive

import (
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/names"
	"patchbay.dev/patchbay/internal/model/owned"
)

// Inputs is everything that bears on one namespace and name. What does not exist is nil.
type Inputs struct {
	Key types.NamespacedName
	// Cluster is this cluster's name, and Families the IP families of its Services.
	Cluster     string
	Families    []corev1.IPFamily
	Federations []*v1alpha1.Federation
	Namespace   *corev1.Namespace

	Service *corev1.Service
	// Slices are the Service's, whoever made them.
	Slices []*discoveryv1.EndpointSlice
	Export *mcs.ServiceExport
	// Nodes are needed only if UsesNodes says so.
	Nodes []*corev1.Node
	// Resolved has the addresses of those of Hostnames that have had an answer.
	Resolved map[string][]netip.Addr

	// Offers are what peers say about the name.
	Offers []Offer

	// Import and Derived are the ServiceImport and the Service named DerivedName, whoever made them.
	Import  *mcs.ServiceImport
	Derived *corev1.Service
	// OutboxSlices, ImportSlices and GlobalSlices are the slices that Patchbay has made for the name.
	OutboxSlices, ImportSlices, GlobalSlices []*discoveryv1.EndpointSlice
}

// Offer is what one peer publishes about a Service, in one mode and one federation.
type Offer struct {
	Cluster    string
	Federation string
	Mode       v1alpha1.Mode
	State      v1alpha1.PeerState
	// LastHeard orders silent peers.
	LastHeard time.Time
	// Definition is nil if only slices have come.
	Definition *v1alpha1.Definition
	Slices     []*Slice
	// Recalled means that the slices were read back from this cluster, and the
	// peer has yet to confirm or withdraw them.
	Recalled bool
}

// Result is everything that is wanted for one namespace and name.
type Result struct {
	// Export and Global are this cluster's side of each mode.
	Export, Global Share
	// Outboxes has what belongs in each federation's outbox.
	Outboxes map[string]Outbox
	// CreateNamespace asks for the namespace, which must come before anything is imported.
	CreateNamespace bool
	// Records are the peers' definitions to remember.
	Records  []*v1alpha1.ReceivedService
	Import   Import
	Attached Attached
}

// Derive returns what is wanted for one namespace and name.
func Derive(in Inputs) Result {
	result := Result{Export: shareExport(in), Global: shareGlobal(in), Outboxes: map[string]Outbox{}}
	publish(in, &result.Export, result.Outboxes)
	publish(in, &result.Global, result.Outboxes)

	exported, global := admitted(in, v1alpha1.ModeExport), admitted(in, v1alpha1.ModeGlobal)
	if in.Namespace == nil {
		result.CreateNamespace = wantsNamespace(in, exported, global)
		return result
	}
	result.Records = append(records(in.Key, sourcesOf(exported)), records(in.Key, sourcesOf(global))...)
	result.Import = deriveImport(in, result.Export, sourcesOf(exported))
	result.Attached = deriveAttached(in, result.Global, global)
	return result
}

// PublishedOwner owns a Service's objects in every outbox.
func PublishedOwner(key types.NamespacedName) owned.Owner {
	return owned.Owner{Role: owned.Published, Name: key.String()}
}

// ReceivedOwner owns the records of peers' definitions of a Service.
func ReceivedOwner(name string) owned.Owner { return owned.Owner{Role: owned.Received, Name: name} }

// ImportOwner owns a ServiceImport, its derived Service and its slices.
func ImportOwner(name string) owned.Owner { return owned.Owner{Role: owned.Import, Name: name} }

// GlobalOwner owns a delegate, and the slices attached to a global Service.
func GlobalOwner(name string) owned.Owner { return owned.Owner{Role: owned.Global, Name: name} }

// DerivedName is the name of the Service that holds an import's virtual IP.
func DerivedName(name string) string { return names.Generate(name+"-clusterset", "derived", name) }

// PublishedName is the name of a Service's definition in an outbox.
func PublishedName(key types.NamespacedName, mode v1alpha1.Mode) string {
	return names.Generate(key.Namespace+"-"+key.Name, "published", key.Namespace, key.Name, string(mode))
}

// KeyOf returns the Service for which Patchbay's owner annotation says that an object in a namespace was made.
func KeyOf(namespace string, owner owned.Owner) (types.NamespacedName, bool) {
	switch owner.Role {
	case owned.Received, owned.Import, owned.Global:
		return types.NamespacedName{Namespace: namespace, Name: owner.Name}, true
	case owned.Published:
		return splitKey(owner.Name)
	default:
		return types.NamespacedName{}, false
	}
}

func problem(p model.Problem) []model.Problem { return []model.Problem{p} }
