package coredns

import "fmt"

// ForwardingRules are the rules, one for each kind of cluster DNS, that send the zone to an address.
// None caches, so that a name asked for just before it exists is not denied for long after.
func ForwardingRules(address string) string {
	return fmt.Sprintf(`# kube-dns: add to the data of ConfigMap kube-system/kube-dns
stubDomains: |
  {"%[1]s": ["%[2]s"]}

# CoreDNS: add to the Corefile in ConfigMap kube-system/coredns
%[1]s:53 {
    errors
    forward . %[2]s
}

# NodeLocal DNS: add to the Corefile in ConfigMap kube-system/node-local-dns,
# with the bind line of the blocks that are there
%[1]s:53 {
    errors
    bind 169.254.20.10
    forward . %[2]s {
        force_tcp
    }
}
`, Zone, address)
}
