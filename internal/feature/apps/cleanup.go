package apps

import (
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/internal/setup/cleanup"
)

var cleanupSteps = cleanup.Feature{Generated: []client.Object{&corev1.Service{}, &discoveryv1.EndpointSlice{}}}
