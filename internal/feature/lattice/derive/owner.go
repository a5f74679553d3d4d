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

// NamePrefix is the prefix of every target group that Patchbay creates.
const NamePrefix = "patchbay-"

// Cluster identifies the Patchbay installation that owns target groups.
type Cluster struct {
	Name string
	// ID is the UID of the kube-system namespace. It survives a reinstall, and differs between two clusters that
	// have the same name.
	ID string
}

// GroupName returns the name of the group made for an object.
func (c Cluster) GroupName(object *v1alpha1.LatticeTargetGroup) string {
	return names.Generate(NamePrefix+object.Namespace+"-"+object.Name, c.ID, string(object.UID))
}

func (c Cluster) ownerTags(object *v1alpha1.LatticeTargetGroup) map[string]string {
	return map[string]string{
		v1alpha1.LatticeTagCluster: c.Name, v1alpha1.LatticeTagClusterID: c.ID,
		v1alpha1.LatticeTagNamespace: object.Namespace, v1alpha1.LatticeTagName: object.Name,
		v1alpha1.LatticeTagUID: string(object.UID),
	}
}

// Owns reports whether this installation created a group. The group's name must match its tags, so that copying the
// tags to another group does not let Patchbay delete that group.
func (c Cluster) Owns(group Group) bool {
	object := &v1alpha1.LatticeTargetGroup{ObjectMeta: metav1.ObjectMeta{
		Namespace: group.Tags[v1alpha1.LatticeTagNamespace], Name: group.Tags[v1alpha1.LatticeTagName],
		UID: types.UID(group.Tags[v1alpha1.LatticeTagUID]),
	}}
	return object.UID != "" && group.Name == c.GroupName(object) && len(c.Check(object, group)) == 0
}

// Check returns the reasons why an object may not change a group, or nil if it may.
func (c Cluster) Check(object *v1alpha1.LatticeTargetGroup, group Group) []model.Problem {
	if object.Spec.ARN != "" {
		return c.checkExistingGroup(object, group)
	}
	if missing := missingTags(group, c.ownerTags(object)); missing != "" {
		return []model.Problem{model.Stalled(v1alpha1.ReasonNameTaken,
			"target group %s has this object's name but lacks the tags %s, so it is left alone; "+
				"put them back if it is this object's, or else delete it", group.ARN, missing)}
	}
	return nil
}

// checkExistingGroup is Check for a group that was created elsewhere and is named in spec.arn.
func (c Cluster) checkExistingGroup(object *v1alpha1.LatticeTargetGroup, group Group) []model.Problem {
	need := map[string]string{v1alpha1.LatticeTagCluster: c.Name, v1alpha1.LatticeTagNamespace: object.Namespace}
	if _, pinned := group.Tags[v1alpha1.LatticeTagClusterID]; pinned {
		need[v1alpha1.LatticeTagClusterID] = c.ID
	}
	spec := object.Spec
	var problem model.Problem
	switch missing := missingTags(group, need); {
	case missing != "":
		problem = model.Stalled(v1alpha1.ReasonLatticeNotPermitted,
			"the group in spec.arn is left alone until it has the tags %s", missing)
	case group.Tags[v1alpha1.LatticeTagUID] != "":
		problem = model.Stalled(v1alpha1.ReasonLatticeGroupClaimed,
			"the group in spec.arn was made for LatticeTargetGroup %s; to take it over, remove its tag %s",
			group.Tags[v1alpha1.LatticeTagName], v1alpha1.LatticeTagUID)
	case group.Type != TypeIP:
		problem = model.Stalled(v1alpha1.ReasonLatticeGroupMismatch,
			"the group in spec.arn has the type %s; name one of the type IP", group.Type)
	case group.IPFamily != ipFamily(spec):
		problem = model.Stalled(v1alpha1.ReasonLatticeGroupMismatch,
			"the group in spec.arn is %[1]s; make this object again with ipFamily: %[1]s", group.IPFamily)
	case spec.VPCID != "" && group.VPCID != spec.VPCID:
		problem = model.Stalled(v1alpha1.ReasonLatticeGroupMismatch,
			"the group in spec.arn is in %s, not %s; make this object again without vpcID", group.VPCID, spec.VPCID)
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

// ConflictingObject returns another object in the namespace that has the same spec.arn and takes priority over this one, or
// nil. Only one object may manage a group's targets, since two would undo each other's changes. One that already
// has the finalizer wins, then the oldest. One that is being deleted always loses.
func ConflictingObject(object *v1alpha1.LatticeTargetGroup, others []*v1alpha1.LatticeTargetGroup) *v1alpha1.LatticeTargetGroup {
	if object.Spec.ARN == "" {
		return nil
	}
	priority := func(o *v1alpha1.LatticeTargetGroup) int {
		switch {
		case o.DeletionTimestamp != nil:
			return 2
		case slices.Contains(o.Finalizers, v1alpha1.Finalizer):
			return 0
		}
		return 1
	}
	winner := object
	for _, other := range others {
		if other.Spec.ARN == object.Spec.ARN && other.UID != object.UID && other.DeletionTimestamp == nil &&
			cmp.Or(priority(other)-priority(winner), other.CreationTimestamp.Compare(winner.CreationTimestamp.Time),
				cmp.Compare(other.Name, winner.Name)) < 0 {
			winner = other
		}
	}
	if winner == object {
		return nil
	}
	return winner
}
