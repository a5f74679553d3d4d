package inputs

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/fields"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/settings"
)

var receivedServices = kube.Kind{Object: &v1alpha1.ReceivedService{}, Indexes: []kube.Index{kube.ByOwner}}

// Kinds are what both the controller and the CLI read in full.
var Kinds = []kube.Kind{
	kube.Federations,
	kube.Peers,
	kube.Namespaces,
	kube.Services,
	kube.EndpointSlices,
	{Object: &mcs.ServiceExport{}},
	kube.ServiceImports,
	receivedServices,
	kube.GatewayStates,
	kube.GatewayPorts,
}

// ControllerKinds adds those that the CLI needs only in part, or not at all.
func ControllerKinds(settings.Settings) []kube.Kind {
	return slices.Concat(Kinds, []kube.Kind{
		kube.PublishedServices,
		kube.Nodes,
		kube.Pods,
		kube.SystemSecrets,
		kube.SystemAccounts,
		{Object: &rbacv1.RoleBinding{}, Field: fields.OneTermEqualSelector("metadata.name", v1alpha1.OutboxReaderRole)},
	})
}
