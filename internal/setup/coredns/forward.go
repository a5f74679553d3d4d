package coredns

import "fmt"

// ForwardingRules returns a configuration snippet for each kind of cluster DNS that forwards the zone to an
// address. The snippets do not cache, so that a lookup just before a name exists does not keep failing afterwards.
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
