// Package harness runs Patchbay against real control planes, as a user would:
// set up by the CLI, with each controller a process under the chart's RBAC.
//
// A package starts its clusters once, and each test takes a namespace:
//
//	var (
//		env        *harness.Env
//		east, west *harness.Cluster
//	)
//
//	func TestMain(m *testing.M) {
//		harness.Main(m, func(t harness.T) {
//			env = harness.Start(t, "east", "west")
//			east, west = env.Cluster("east"), env.Cluster("west")
//			for _, c := range env.Clusters {
//				c.Install(t)
//				c.StartController(t)
//			}
//			env.Join(t, "east", "west")
//		})
//	}
//
//	func TestGlobalService(t *testing.T) {
//		t.Parallel()
//		ns := env.Namespace(t)
//		web := harness.Service(ns, "web")
//		web.Annotations[v1alpha1.AnnotationGlobal] = "true"
//		east.Add(t, web, harness.Slice(web, "a", "10.1.0.1"))
//		harness.Eventually(t, west.HasAddresses(ns, "web", "10.1.0.1"))
//	}
//
// Whatever a function starts is stopped when the T that it was given ends. A test that stops an API server or a shared
// controller must not be parallel.
//
// The clusters have no kubelet, scheduler or workload controllers. Their garbage
// collector and quota controller notice a new CRD within 30 seconds.
package harness
