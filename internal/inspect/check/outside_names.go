package check

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/inspect"
	"patchbay.dev/patchbay/internal/model/owned"
	"patchbay.dev/patchbay/internal/model/policy"
)

// checkOutsideNames has a warning for each delegate that answers for a name such as example.com.
func (c checker) checkOutsideNames(context.Context) (results []Result) {
	const title = "no delegate shadows a name outside the cluster"
	for _, service := range inspect.All[corev1.Service](c.Snapshot) {
		key := client.ObjectKeyFromObject(service)
		if owner, _ := owned.Of(service); owner.Role == owned.Global && policy.OutsideName(key) != "" {
			verdict := inspect.Fail(v1alpha1.ReasonShadowsOutsideName,
				"the delegate %s answers for %s in every Pod", key, policy.OutsideName(key)).
				WithFix("if Pods need the outside name, keep %s out of importInto, or set delegates: false: %s; if not, --skip %s",
					key.Namespace, c.Command("kubectl", "edit", "federations"), OutsideNames)
			results = append(results, Result{ID: OutsideNames, Subject: key.String(), Title: title, Verdict: verdict.AsWarning()})
		}
	}
	if len(results) == 0 {
		return []Result{{ID: OutsideNames, Title: title, Verdict: inspect.OK("")}}
	}
	slices.SortFunc(results, func(a, b Result) int { return cmp.Compare(a.Subject, b.Subject) })
	return results
}
