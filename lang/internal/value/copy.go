package value

import "fmt"

// Copy makes a deep copy of v that shares nothing changeable with it, for use
// in another machine. It keeps sharing and cycles. A host value other than
// a secret becomes its text. An object's methods are left out, as code belongs to its machine; any
// other function is an error.
func Copy(v Value) (Value, error) {
	c := copier{copies: map[*Table]*Table{}}
	result := c.value(v)
	for len(c.pending) > 0 && c.err == nil {
		from := c.pending[len(c.pending)-1]
		c.pending = c.pending[:len(c.pending)-1]
		c.fill(c.copies[from], from)
	}
	return result, c.err
}

type copier struct {
	copies  map[*Table]*Table
	pending []*Table
	err     error
}

func (c *copier) value(v Value) Value {
	if v.IsSecret() {
		return Secret(v.Template())
	}
	switch v.Kind() {
	case KindInt, KindDecimal, KindFloat, KindBool:
		return v
	case KindUndef:
		if v.IsNull() {
			return Null()
		}
	case KindText, KindNative:
		return Text(v.Text())
	case KindTable:
		return c.table(v.Table()).Value()
	case KindFunc:
		c.err = fmt.Errorf("%s cannot be passed to another process", v.Describe())
	}
	return Undef
}

func (c *copier) table(t *Table) *Table {
	if c.copies[t] == nil {
		t.NoteAllRead()
		c.copies[t] = NewTable()
		c.pending = append(c.pending, t)
	}
	return c.copies[t]
}

func (c *copier) fill(to, from *Table) {
	for key, v := range from.All() {
		if v.Func() == nil || !from.Has(Object) {
			to.Set(key, c.value(v))
		}
	}
	to.flags = from.Flags()
	to.ReserveKeys(from.NextKey())
	to.SetScalar(c.value(from.Scalar()))
	if from.Name() != "" {
		to.SetName(from.Name())
	}
	if from.Parent() != nil {
		to.SetParent(c.table(from.Parent()))
	}
}
