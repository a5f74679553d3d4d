package derive

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model/identity"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func newCA(t *testing.T, name string) (identity.Authority, *corev1.Secret) {
	authority, err := identity.NewAuthority("west", epoch)
	if err != nil {
		t.Fatal(err)
	}
	secret, err := authority.Secret(name)
	if err != nil {
		t.Fatal(err)
	}
	return authority, secret
}

func leavesFrom(t *testing.T, authority identity.Authority) (secrets []*corev1.Secret) {
	for _, role := range []identity.Role{identity.Gateway, identity.Controller} {
		data, err := identity.Issue(identity.Name{Role: role, Cluster: "west"}, []identity.Authority{authority}, epoch)
		if err != nil {
			t.Fatal(err)
		}
		secrets = append(secrets, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: role.SecretName()}, Data: data})
	}
	return secrets
}

func TestWhatIsSigned(t *testing.T) {
	authority, ca := newCA(t, "a")
	_, second := newCA(t, "b")
	_, broken := newCA(t, "c")
	broken.Data[corev1.TLSPrivateKeyKey] = nil
	leaves := leavesFrom(t, authority)
	with := func(more ...*corev1.Secret) []*corev1.Secret { return append(more, leaves...) }
	const day, both = 24 * time.Hour, "[gateway controller]"
	for name, test := range map[string]struct {
		secrets          []*corev1.Secret
		after            time.Duration
		makeCA, problems bool
		renew            string
	}{
		"at first":                          {nil, 0, true, false, "[]"},
		"with a CA":                         {[]*corev1.Secret{ca}, 0, false, false, both},
		"with new leaves":                   {with(ca), day - time.Second, false, false, "[]"},
		"after a day":                       {with(ca), day, false, false, both},
		"with a second CA":                  {with(ca, second), 0, false, false, both},
		"with the CA lost":                  {with(), day, false, true, "[]"},
		"and the leaves expired":            {with(), 31 * day, true, false, "[]"},
		"with one CA broken":                {with(ca, broken), day, false, true, "[]"},
		"and no leaves left to keep":        {with(ca, broken), 31 * day, false, true, both},
		"with the only CA broken, at first": {[]*corev1.Secret{broken}, 0, false, true, "[]"},
	} {
		got := PlanCertificates("west", test.secrets, epoch.Add(test.after))
		if got.MakeCA != test.makeCA || fmt.Sprint(got.Renew) != test.renew || len(got.Problems) > 0 != test.problems {
			t.Errorf("%s: a CA is made: %t; leaves for %v; problems %v", name, got.MakeCA, got.Renew, got.Problems)
		}
	}
}

func TestASecondCardGivesNobodyMore(t *testing.T) {
	grant := func(name, federations string) *corev1.ServiceAccount {
		_, ca := newCA(t, name)
		return &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{
			Name: name, Labels: map[string]string{v1alpha1.LabelGrant: "east"},
			Annotations: map[string]string{v1alpha1.AnnotationCardCA: string(ca.Data[corev1.TLSCertKey]), v1alpha1.AnnotationFederations: federations},
		}}
	}
	card := Cards("west", nil, []*corev1.ServiceAccount{grant("b", "secret"), grant("a", "one , two")})[LinkID{"east", v1alpha1.LinkExport}]
	if len(card.Authorities) != 1 || fmt.Sprint(card.Federations) != "[one two]" || card.Invalid == nil {
		t.Errorf("the card has %d CAs, the federations %v and the problem %v", len(card.Authorities), card.Federations, card.Invalid)
	}
}
