// Package coredns reads a cluster's own CoreDNS, and makes it answer for
// clusterset.local or stop doing so. A mistake here takes down all of the
// cluster's DNS, so it refuses whatever it does not understand.
package coredns

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/distribution/reference"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/internal/setup/gitops"
)

// MinVersion is the first CoreDNS with the multicluster option.
const MinVersion = "1.12.2"

const corefileKey = "Corefile"

// stock names both the Deployment and the ConfigMap.
var stock = client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "coredns"}

// ErrAbsent means that the cluster's DNS is not a stock CoreDNS.
var ErrAbsent = errors.New("this cluster has no Deployment and ConfigMap kube-system/coredns")

// Server is a cluster's own CoreDNS.
type Server struct {
	// Version is the image's tag, which need not be a version.
	Version  string
	Corefile string

	deployment appsv1.Deployment
	config     corev1.ConfigMap
}

// Inspect reads the cluster's CoreDNS, or returns ErrAbsent.
func Inspect(ctx context.Context, c client.Reader) (*Server, error) {
	s := &Server{}
	for _, object := range []client.Object{&s.deployment, &s.config} {
		if err := c.Get(ctx, stock, object); apierrors.IsNotFound(err) {
			return nil, ErrAbsent
		} else if err != nil {
			return nil, fmt.Errorf("reading CoreDNS: %w", err)
		}
	}
	containers := s.deployment.Spec.Template.Spec.Containers
	named := slices.IndexFunc(containers, func(container corev1.Container) bool { return container.Name == stock.Name })
	s.Version, s.Corefile = imageTag(containers[max(named, 0)].Image), s.config.Data[corefileKey]
	return s, nil
}

// imageTag returns an image's tag, or "" if it has none or is not a valid reference.
func imageTag(image string) string {
	parsed, err := reference.Parse(image)
	if tagged, ok := parsed.(reference.Tagged); err == nil && ok {
		return tagged.Tag()
	}
	return ""
}

// Multicluster reports whether the Corefile has CoreDNS itself answer for the zone.
func (s *Server) Multicluster() bool {
	file, err := parse(s.Corefile)
	if err != nil {
		// Callers keep what the option needs, so a Corefile that does not parse errs towards yes.
		return strings.Contains(s.Corefile, "multicluster")
	}
	return file.multicluster()
}

// Forwards reports whether the Corefile hands the zone to another server.
func (s *Server) Forwards() bool {
	file, err := parse(s.Corefile)
	return err == nil && slices.ContainsFunc(file.find("", "forward"), func(d *directive) bool { return d.names(Zone) || d.parent.names(Zone) })
}

// Marked reports whether the Corefile has the line that Enable adds.
func (s *Server) Marked() bool { return strings.Contains(s.Corefile, mark) }

// Supported says why this version of CoreDNS cannot answer for the zone.
func (s *Server) Supported() error {
	running, err := version.ParseGeneric(s.Version)
	if err != nil {
		return fmt.Errorf("the CoreDNS image's tag, %q, does not show that it is %s or later", s.Version, MinVersion)
	}
	if running.LessThan(version.MustParseGeneric(MinVersion)) {
		return fmt.Errorf("CoreDNS %s is older than %s, the first with the multicluster option", running, MinVersion)
	}
	return nil
}

// Editable says why Enable would refuse this CoreDNS.
func (s *Server) Editable() error {
	if err := s.Supported(); err != nil {
		return err
	}
	mounted := slices.ContainsFunc(s.deployment.Spec.Template.Spec.Volumes, func(volume corev1.Volume) bool {
		return volume.ConfigMap != nil && volume.ConfigMap.Name == stock.Name
	})
	if !mounted {
		return fmt.Errorf("CoreDNS does not mount ConfigMap %s", stock)
	}
	edited, err := addZone(s.Corefile)
	if err != nil {
		return fmt.Errorf("the Corefile in ConfigMap %s is not one that Patchbay understands: %w", stock, err)
	}
	if manager := s.manager(); manager != "" && edited != s.Corefile {
		return fmt.Errorf("ConfigMap %s belongs to %s, which would undo the change", stock, manager)
	}
	return nil
}

func (s *Server) manager() string {
	switch {
	case s.config.Labels["addonmanager.kubernetes.io/mode"] == "Reconcile":
		return "the add-on manager"
	case s.config.Annotations["objectset.rio.cattle.io/owner-name"] != "":
		return "k3s"
	}
	return gitops.Owner(&s.config)
}
