package membership

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/setup/install"
)

// link is one direction of a join: the reader cluster reads the source cluster's outboxes, which are the namespaces
// in which a cluster publishes its Services.
type link struct {
	reader, source *Cluster
	address        Address
	federations    []string
	rotate         bool

	// Set by plan.
	secret           string
	rebuilt          bool
	existingEndpoint *clientcmdapi.Cluster

	// Set by connect.
	token, server string
}

// badAddressReasons are the reasons of a Peer's Ready condition that suggest that its stored address is wrong.
var badAddressReasons = []string{
	v1alpha1.ReasonUnreachable, v1alpha1.ReasonUntrustedCertificate, v1alpha1.ReasonInvalidKubeconfig,
	v1alpha1.ReasonWrongCluster,
}

// plan reads the reader's existing Peer and credential for the source, and checks that the link can be made.
func (l *link) plan(ctx context.Context) error {
	reader, source := l.reader, l.source
	var peer v1alpha1.Peer
	if err := reader.Get(ctx, client.ObjectKey{Name: source.Name}, &peer); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("%s: %w", reader.Name, err)
	}
	if len(l.federations) == 0 {
		l.federations = peer.Spec.Federations
		if len(l.federations) == 0 {
			return fmt.Errorf("%s has no Peer %s, so there is nothing to rotate: join them without --rotate",
				reader.Name, source.Name)
		}
	}
	l.secret = peer.Spec.SecretRef.Name
	if l.secret == "" {
		l.secret = credentialPrefix + source.Name
	}
	var stored corev1.Secret
	if err := reader.Get(ctx, kube.InSystem(l.secret), &stored); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("%s: %w", reader.Name, err)
	}

	ready := meta.FindStatusCondition(peer.Status.Conditions, v1alpha1.ConditionReady)
	switch uid := stored.Annotations[AnnotationClusterUID]; {
	case uid != "" && uid != string(source.uid):
		if ready != nil && ready.Status == metav1.ConditionTrue {
			return fmt.Errorf("%s is already joined to another cluster named %q, which is still live: "+
				"rename context %s with 'patchbay install --cluster-name', "+
				"or, if it replaces that cluster, first run 'patchbay leave %s --context %s'",
				reader.Name, source.Name, source.Context, source.Name, reader.Context)
		}
		reader.log.Warn("%s has been rebuilt since it joined %s", source.Name, reader.Name)
		l.rebuilt = true
	case !l.address.isSet() && (ready == nil || !slices.Contains(badAddressReasons, ready.Reason)):
		// Reuse the stored address, so that --address does not have to be repeated.
		l.existingEndpoint = storedEndpoint(&stored)
	}
	if l.existingEndpoint != nil {
		return nil
	}
	_, err := source.endpoint(l.address, nil)
	return err
}

// connect makes the source's grant, then the reader's credential, then its Peer.
func (l *link) connect(ctx context.Context) error {
	reader, source := l.reader, l.source
	if _, err := source.grant(ctx, reader.Name, l.federations); err != nil {
		return err
	}
	token, err := source.token(ctx, reader.Name, l.rotate)
	if err != nil {
		return err
	}
	endpoint := l.existingEndpoint
	if endpoint == nil {
		endpoint, err = source.endpoint(l.address, token.Data[corev1.ServiceAccountRootCAKey])
		if err != nil {
			return err
		}
	}
	want, err := source.credential(reader.Name, endpoint, token)
	if err != nil {
		return err
	}
	_, err = createOrPatch(ctx, reader, kube.InSystem(l.secret), func(secret *corev1.Secret) {
		if bytes.Equal(secret.Data[v1alpha1.KubeconfigKey], want.Data[v1alpha1.KubeconfigKey]) {
			return
		}
		if secret.Data == nil {
			secret.Data = map[string][]byte{}
		}
		maps.Copy(secret.Data, want.Data)
		metav1.SetMetaDataLabel(&secret.ObjectMeta, LabelPeer, source.Name)
		metav1.SetMetaDataAnnotation(&secret.ObjectMeta, AnnotationClusterUID, string(source.uid))
	})
	if err != nil {
		return err
	}
	_, err = createOrPatch(ctx, reader, client.ObjectKey{Name: source.Name}, func(peer *v1alpha1.Peer) {
		peer.Spec.SecretRef.Name = l.secret
		peer.Spec.Federations = union(peer.Spec.Federations, l.federations)
	})
	if err != nil {
		return err
	}
	l.token, l.server = token.Name, endpoint.Server
	reader.log.Done("%s has a credential that reads %s's outboxes at %s", reader.Name, source.Name, l.server)
	if isLoopback(l.server) && reader.Get(ctx, install.Controller, &appsv1.Deployment{}) == nil {
		reader.log.Warn("a Pod in %s cannot reach a loopback address: give --address %s=URL", reader.Name, source.Name)
	}
	return nil
}
