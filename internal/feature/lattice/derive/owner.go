package derive

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/names"
)

// NamePrefix starts the name of every group that Patchbay makes.
const NamePrefix = "patchbay-"

// Cluster is the installation that groups belong to.
type Cluster struct {
	Name string
	// ID is the UID of the kube-system namespace. It outlasts a reinstall, and
	// differs between two clusters that were given one name.
	ID string
}

// GroupName returns the name of the group made for an object.
func (c Cluster) GroupName(object *v1alpha1.LatticeTargetGroup) string {
	return names.Generate(NamePrefix+object.Namespace+"-"+object.Name, c.ID, string(object.UID))
}

func (c Cluster) ownerTags(object *v1alpha1.LatticeTargetGroup) map[string]string {
	return map[string]string{
		v1alpha1.LatticeTagCluster: c.Name, v1alpha1.LatticeTagClusterID: c.ID,
		v1alpha1.LatticeTagNamespace: object.Namespace, v1alpha1.LatticeTagName: object.Name, v1alpha1.LatticeTagUID: string(object.UID),
	}
}

// Made reports whether this installation made a group. The name must follow from
// the tags, so tags copied to another group do not make it Patchbay's to delete.
func (c Cluster) Made(group Group) bool {
	object := &v1alpha1.LatticeTargetGroup{ObjectMeta: metav1.ObjectMeta{
		Namespace: group.Tags[v1alpha1.LatticeTagNamespace], Name: group.Tags[v1alpha1.LatticeTagName], UID: types.UID(group.Tags[v1alpha1.LatticeTagUID]),
	}}
	return object.UID != "" && group.Name == c.GroupName(object) && len(c.Check(object, group)) == 0
}

// Check says why an object may not change a group. It returns nothing if it may.
func (c Cluster) Check(object *v1alpha1.LatticeTargetGroup, group Group) []model.Problem {
	if object.Spec.ARN != "" {
		return c.checkBorrowed(object, group)
	}
	if missing := missingTags(group, c.ownerTags(object)); missing != "" {
		return []model.Problem{model.Stalled(v1alpha1.ReasonNameTaken,
			"target group %s has this object's name but lacks the tags %s, so it is left alone; put them back if it is this object's, or else delete it", group.ARN, missing)}
	}
	return nil
}

func (c Cluster) checkBorrowed(object *v1alpha1.LatticeTargetGroup, group Group) []model.Problem {
	need := map[string]string{v1alpha1.LatticeTagCluster: c.Name, v1alpha1.LatticeTagNamespace: object.Namespace}
	if _, pinned := group.Tags[v1alpha1.LatticeTagClusterID]; pinned {
		need[v1alpha1.LatticeTagClusterID] = c.ID
	}
	spec := object.Spec
	var problem model.Problem
	switch missing := missingTags(group, need); {
	case missing != "":
		problem = model.Stalled(v1alpha1.ReasonLatticeNotPermitted, "the group in spec.arn is left alone until it has the tags %s", missing)
	case group.Tags[v1alpha1.LatticeTagUID] != "":
		problem = model.Stalled(v1alpha1.ReasonLatticeGroupClaimed, "the group in spec.arn was made for LatticeTargetGroup %s; to take it over, remove its tag %s",
			group.Tags[v1alpha1.LatticeTagName], v1alpha1.LatticeTagUID)
	case group.Type != TypeIP:
		problem = model.Stalled(v1alpha1.ReasonLatticeGroupMismatch, "the group in spec.arn has the type %s; name one of the type IP", group.Type)
	case group.IPFamily != family(spec):
		problem = model.Stalled(v1alpha1.ReasonLatticeGroupMismatch, "the group in spec.arn is %[1]s; make this object again with ipFamily: %[1]s", group.IPFamily)
	case spec.VPCID != "" && group.VPCID != spec.VPCID:
		problem = model.Stalled(v1alpha1.ReasonLatticeGroupMismatch, "the group in spec.arn is in %s, not %s; make this object again without vpcID", group.VPCID, spec.VPCID)
	default:
		return nil
	}
	return []model.Problem{problem}
}

func missingTags(group Group, need map[string]string) string {
	var missing []string
	for _, key := range slices.Sorted(maps.Keys(need)) {
		if group.Tags[key] != need[key] {
			missing = append(missing, key+"="+need[key])
		}
	}
	return strings.Join(missing, ", ")
}

// Rival returns the other object of the namespace that fills, or is to fill, the
// group in this one's spec.arn, or nil. Two would undo each other's work, so one
// that has begun goes first, then the oldest. One that is being deleted gives way.
func Rival(object *v1alpha1.LatticeTargetGroup, others []*v1alpha1.LatticeTargetGroup) *v1alpha1.LatticeTargetGroup {
	if object.Spec.ARN == "" {
		return nil
	}
	rank := func(o *v1alpha1.LatticeTargetGroup) int {
		switch {
		case o.DeletionTimestamp != nil:
			return 2
		case slices.Contains(o.Finalizers, v1alpha1.Finalizer):
			return 0
		}
		return 1
	}
	first := object
	for _, other := range others {
		if other.Spec.ARN == object.Spec.ARN && other.UID != object.UID && other.DeletionTimestamp == nil &&
			cmp.Or(rank(other)-rank(first), other.CreationTimestamp.Compare(first.CreationTimestamp.Time), cmp.Compare(other.Name, first.Name)) < 0 {
			first = other
		}
	}
	if first == object {
		return nil
	}
	return first
}
