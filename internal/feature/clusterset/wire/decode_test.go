package wire

import (
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
)

var web = types.NamespacedName{Namespace: "shop", Name: "web"}

func samplePublished() *v1alpha1.PublishedService {
	return EncodeDefinition("default", &v1alpha1.Definition{
		Cluster: "east", Namespace: web.Namespace, Name: web.Name, Mode: v1alpha1.ModeExport,
		IPFamilies: []corev1.IPFamily{corev1.IPv4Protocol},
		Ports:      []v1alpha1.DefinitionPort{{Name: "http", Protocol: corev1.ProtocolTCP, Port: 80}},
	})
}

func TestDecodeDefinitionRefuses(t *testing.T) {
	for words, damage := range map[string]func(*v1alpha1.Definition){
		"claims to come":   func(d *v1alpha1.Definition) { d.Cluster = "west" },
		"is not a Service": func(d *v1alpha1.Definition) { d.Namespace = "Shop" },
		"does not fit":     func(d *v1alpha1.Definition) { d.Namespace = "other" },
		"no ports":         func(d *v1alpha1.Definition) { d.Ports = nil },
		"index 0":          func(d *v1alpha1.Definition) { d.Ports[0].Protocol = "ICMP" },
		"repeats":          func(d *v1alpha1.Definition) { d.Ports = append(d.Ports, d.Ports[0]) },
		"1001 ports":       func(d *v1alpha1.Definition) { d.Ports = make([]v1alpha1.DefinitionPort, MaxPorts+1) },
		"IP families":      func(d *v1alpha1.Definition) { d.IPFamilies = []corev1.IPFamily{"IPv4", "IPv4"} },
		"affinity":         func(d *v1alpha1.Definition) { d.SessionAffinity = "Cookie" },
		"traffic policy":   func(d *v1alpha1.Definition) { d.InternalTrafficPolicy = "Near" },
		"selector is not":  func(d *v1alpha1.Definition) { d.Selector = map[string]string{"a": "b,c"} },
		"64 KiB": func(d *v1alpha1.Definition) {
			d.Annotations = map[string]string{"a": strings.Repeat("x", MaxMetadataBytes)}
		},
	} {
		published := samplePublished()
		damage(&published.Spec)
		if _, err := DecodeDefinition("east", published); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("want an error with %q, got %v", words, err)
		}
	}
}

func TestAPeerCannotSetKeysThatAct(t *testing.T) {
	published := samplePublished()
	published.Spec.Annotations = map[string]string{
		"note": "kept", v1alpha1.AnnotationOwner: "app/x", corev1.LastAppliedConfigAnnotation: "{}",
		"service.beta.kubernetes.io/aws-load-balancer-type": "nlb", "not valid": "x",
	}
	definition, err := DecodeDefinition("east", published)
	if err != nil || len(definition.Annotations) != 1 || definition.Annotations["note"] != "kept" {
		t.Errorf("got %+v, %v", definition, err)
	}
}

func TestALaterReleasesModeIsNoFault(t *testing.T) {
	published := samplePublished()
	published.Spec.Mode, published.Name = "Future", PublishedName(web, "Future")
	if _, err := DecodeDefinition("east", published); !errors.Is(err, ErrUnknownMode) {
		t.Errorf("got %v", err)
	}
}

func TestWithinDropsAddresses(t *testing.T) {
	slice := &Slice{AddressType: discoveryv1.AddressTypeIPv4}
	for _, address := range []string{"127.0.0.1", "169.254.1.1", "0.0.0.0", "224.0.0.1", "fd00::1", "010.1.0.1", "10.2.0.1", "10.1.0.1"} {
		slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{Addresses: []string{address}})
	}
	for cidr, want := range map[string]int{"": 2, "10.1.0.0/16": 1, "nonsense": 0} {
		kept, err := slice.Within(model.ParseRanges(model.SplitList(cidr)))
		if len(kept.Endpoints) != want || err == nil {
			t.Errorf("within %q: %v, %v", cidr, kept.Endpoints, err)
		}
	}
}

func FuzzParseDigest(f *testing.F) {
	var digest Digest
	digest.Toggle(types.NamespacedName{Namespace: "shop", Name: "web"}, SliceName("a"))
	f.Add(digest.String())
	f.Add("")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := ParseDigest(text)
		if err != nil {
			return
		}
		if again, err := ParseDigest(parsed.String()); err != nil || *again != *parsed {
			t.Errorf("%q does not survive a round trip: %v", text, err)
		}
	})
}
