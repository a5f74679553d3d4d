package explain

import (
	"net/netip"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"

	"patchbay.dev/patchbay/internal/model"
)

// mergeRanges returns the fewest prefixes that hold exactly the same addresses.
func mergeRanges(ranges []netip.Prefix) []netip.Prefix {
	var sorted, merged []netip.Prefix
	for _, r := range ranges {
		sorted = append(sorted, r.Masked())
	}
	slices.SortFunc(sorted, netip.Prefix.Compare)
	parent := func(r netip.Prefix) netip.Prefix { return netip.PrefixFrom(r.Addr(), r.Bits()-1).Masked() }
	for _, r := range sorted {
		if len(merged) > 0 && merged[len(merged)-1].Overlaps(r) {
			continue
		}
		for len(merged) > 0 && r.Bits() > 0 && parent(merged[len(merged)-1]) == parent(r) {
			merged, r = merged[:len(merged)-1], parent(r)
		}
		merged = append(merged, r)
	}
	return merged
}

// covers reports whether the blocks together admit every address of a range.
func covers(blocks []*networkingv1.IPBlock, r netip.Prefix) bool {
	partly := false
	for _, block := range blocks {
		cidr, err := netip.ParsePrefix(block.CIDR)
		except := model.ParseRanges(block.Except)
		if err != nil || !cidr.Overlaps(r) || slices.ContainsFunc(except, func(e netip.Prefix) bool { return contains(e, r) }) {
			continue
		}
		if contains(cidr, r) && !slices.ContainsFunc(except, r.Overlaps) {
			return true
		}
		partly = true
	}
	if !partly {
		return false
	}
	upper := r.Addr().AsSlice()
	upper[r.Bits()/8] |= 0x80 >> (r.Bits() % 8)
	address, _ := netip.AddrFromSlice(upper)
	return covers(blocks, netip.PrefixFrom(r.Addr(), r.Bits()+1)) && covers(blocks, netip.PrefixFrom(address, r.Bits()+1))
}

func contains(outer, inner netip.Prefix) bool {
	return outer.Bits() <= inner.Bits() && outer.Contains(inner.Addr())
}
