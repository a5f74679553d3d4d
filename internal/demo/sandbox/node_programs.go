package sandbox

var (
	condaScheduler = condaPackage{
		name: condaServers.name, version: condaServers.version, programs: []string{"kube-scheduler"},
	}
	condaNode = condaPackage{
		name: "kubernetes-node", version: condaServers.version, programs: []string{"kubelet", "kube-proxy"},
	}
)

// The programs that the end-to-end tests add to a control plane, to run Pods. Linux only.
var (
	Scheduler = Program{
		Name: "kube-scheduler", conda: condaScheduler, module: kubernetes, main: "k8s.io/kubernetes/cmd/kube-scheduler",
	}
	Kubelet = Program{Name: "kubelet", conda: condaNode, module: kubernetes, main: "k8s.io/kubernetes/cmd/kubelet"}
	Proxy   = Program{Name: "kube-proxy", conda: condaNode, module: kubernetes, main: "k8s.io/kubernetes/cmd/kube-proxy"}
)
