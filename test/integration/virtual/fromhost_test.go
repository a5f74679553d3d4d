package virtual_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/test/harness"
)

func TestHostServicesAppearInTheTenant(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	data := env.NamespaceName(t)
	db, headless, alias := f.loadBalancer("db"), harness.Service(f.ns, "headless"), harness.Service(f.ns, "alias")
	db.Spec.Selector, headless.Spec.ClusterIP = map[string]string{"app": "db"}, corev1.ClusterIPNone
	alias.Spec.Type, alias.Spec.ExternalName = corev1.ServiceTypeExternalName, "db.example.com"
	members := harness.Slice(headless, "a", "10.1.0.5")
	members.Endpoints[0].Hostname = new("db-0")
	first := harness.Pod(f.ns, "db-0", db.Spec.Selector, "10.1.0.1")
	host.Add(t, db, headless, alias, members, first)
	f.cluster.Spec.FromHost = []v1alpha1.FromHost{
		{Service: "db", To: data + "/sql"},
		{Service: "headless", To: data + "/members"},
		{Service: f.ns + "/alias", To: data + "/alias"},
	}
	f.start()

	sql, copied, named := harness.Service(data, "sql"), harness.Service(data, "members"), harness.Service(data, "alias")
	f.waitFor(tenant.HasAddresses(data, "sql", "10.1.0.1"), tenant.HasAddresses(data, "members", "10.1.0.5"),
		fieldEquals(tenant, sql, func() corev1.ServiceType { return sql.Spec.Type }, corev1.ServiceTypeClusterIP),
		fieldEquals(tenant, copied, func() string { return copied.Spec.ClusterIP }, corev1.ClusterIPNone),
		fieldEquals(tenant, named, func() string { return named.Spec.ExternalName }, "db.example.com"),
		fieldEquals(host, f.cluster, func() int32 { return f.cluster.Status.ServicesFromHost }, 3))
	harness.Must(t, equal("hostname", *listSlices(t, tenant, copied)[0].Endpoints[0].Hostname, "db-0"))
	endpoint := listSlices(t, tenant, sql)[0].Endpoints[0]
	if endpoint.NodeName != nil || endpoint.TargetRef != nil || sql.Spec.Selector != nil {
		t.Errorf("the tenant's copy refers to the host's Pods: %v, %v", endpoint, sql.Spec.Selector)
	}

	host.Add(t, harness.Pod(f.ns, "db-1", db.Spec.Selector, "10.1.0.2"))
	host.Remove(t, first)
	f.waitFor(tenant.HasAddresses(data, "sql", "10.1.0.2"))

	old := sql.UID
	tenant.Remove(t, sql)
	f.waitFor(fieldEquals(tenant, sql, func() bool { return sql.UID != old }, true),
		tenant.HasAddresses(data, "sql", "10.1.0.2"))

	f.edit(func(spec *v1alpha1.VirtualClusterSpec) {
		spec.FromHost[1].Service, spec.FromHost[2].Service = "db", "headless"
	})
	f.waitFor(tenant.HasAddresses(data, "members", "10.1.0.2"), tenant.HasAddresses(data, "alias", "10.1.0.5"),
		fieldEquals(tenant, copied, func() bool { return copied.Spec.ClusterIP != corev1.ClusterIPNone }, true),
		fieldEquals(tenant, named, func() string { return named.Spec.ClusterIP }, corev1.ClusterIPNone))

	host.Remove(t, headless)
	f.waitFor(tenant.Lacks(named), f.hasCondition(v1alpha1.ConditionReady, v1alpha1.ReasonHostServiceMissing, "headless"))

	f.remove()
	harness.Must(t, tenant.Lacks(sql)())
	f.waitFor(noSlices(t, tenant, sql), tenant.Has(harness.Namespace(data)))
}

func TestAnotherNamespaceMustConsent(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	db := harness.Service(env.Namespace(t), "db")
	db.Annotations[v1alpha1.AnnotationAllowVirtualClusters] = f.ns + "/another"
	host.Add(t, db, harness.Slice(db, "a", "10.1.0.1"))
	f.cluster.Spec.FromHost = []v1alpha1.FromHost{{Service: db.Namespace + "/db", To: f.ns + "/db"}}
	f.create()
	copied := harness.Service(f.ns, "db")
	f.waitFor(f.hasCondition(v1alpha1.ConditionStalled, v1alpha1.ReasonNoConsent,
		v1alpha1.AnnotationAllowVirtualClusters+"="+f.ns+"/tenant"))
	harness.Must(t, tenant.Lacks(copied)())

	host.Edit(t, db, func() { db.Annotations[v1alpha1.AnnotationAllowVirtualClusters] += ", " + f.ns + "/tenant" })
	f.waitFor(tenant.HasAddresses(f.ns, "db", "10.1.0.1"), f.hasCondition(v1alpha1.ConditionReady, v1alpha1.ReasonReady, ""))

	host.Edit(t, db, func() { db.Annotations = nil })
	f.waitFor(tenant.Lacks(copied), noSlices(t, tenant, copied))
}

func TestATenantsOwnServiceIsLeftAlone(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	db, own := harness.Service(f.ns, "db"), harness.Service(f.ns, "db")
	host.Add(t, db, harness.Slice(db, "a", "10.1.0.1"))
	tenant.Add(t, own)
	version := own.ResourceVersion
	f.cluster.Spec.FromHost = []v1alpha1.FromHost{{Service: "db", To: f.ns + "/db"}}
	f.create()
	f.waitFor(f.hasCondition(v1alpha1.ConditionStalled, v1alpha1.ReasonNameTaken, f.ns+"/db"))
	harness.Must(t, noSlices(t, tenant, own)())
	f.remove()
	harness.Must(t, fieldEquals(tenant, own, func() string { return own.ResourceVersion }, version)())
}
