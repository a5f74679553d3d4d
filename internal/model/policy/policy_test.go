package policy

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestProtectedNamespacesMustBeNamed(t *testing.T) {
	in := func(values ...string) *metav1.LabelSelector {
		return onName("In", values...)
	}
	exists := onName("Exists")
	for _, test := range []struct {
		selector  *metav1.LabelSelector
		namespace string
		want      bool
	}{
		{nil, "shop", true}, {nil, "kube-system", false}, {&metav1.LabelSelector{}, "patchbay-system", false},
		{exists, "shop", true}, {exists, "patchbay-fed-default", false}, {exists, "kube-public", false},
		{in("kube-system"), "kube-system", true}, {in("kube-system"), "shop", false},
		{&metav1.LabelSelector{MatchLabels: map[string]string{"not valid": "x"}}, "shop", false},
	} {
		if got := Selects(test.selector, test.namespace, nil); got != test.want {
			t.Errorf("Selects(%v, %s) = %t", test.selector, test.namespace, got)
		}
	}
}

func onName(operator metav1.LabelSelectorOperator, values ...string) *metav1.LabelSelector {
	requirement := metav1.LabelSelectorRequirement{Key: corev1.LabelMetadataName, Operator: operator, Values: values}
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{requirement}}
}
