#include "values/arithmetic.h"

#include <dwarf.h>

#include "values/types.h"

bool number_take_type(Number *number, Dwarf_Die *type)
{
	int size = dwarf_bytesize(type);
	number->size = (uint8_t)size;
	number->is_real = encoding_of(type) == DW_ATE_float;
	number->is_unsigned = !is_signed_encoding(encoding_of(type));
	return size > 0 && size <= WORD_BYTES;
}

Number number_fitted(Number number)
{
	number.bits = extend_bits(number.bits, 8 * number.size, !number.is_unsigned);
	return number;
}

bool takes_one_operand(unsigned atom)
{
	return atom == DW_OP_abs || atom == DW_OP_neg || atom == DW_OP_not ||
	       atom == DW_OP_plus_uconst;
}

static bool compare(Number *left, unsigned atom, Number right)
{
	int order = left->is_unsigned ? COMPARE(left->bits, right.bits)
				      : COMPARE((int64_t)left->bits, (int64_t)right.bits);
	const bool outcomes[] = { order == 0, order >= 0, order > 0,
				  order <= 0, order < 0,  order != 0 };
	*left = (Number){ outcomes[atom - DW_OP_eq] };
	return true;
}

static bool divide(Number *left, unsigned atom, Number right)
{
	bool is_signed = !left->is_unsigned && (atom == DW_OP_div || left->size);
	int64_t a = (int64_t)left->bits, b = (int64_t)right.bits;
	if (!b || (is_signed && a == INT64_MIN && b == -1))
		return false;
	if (is_signed)
		left->bits = atom == DW_OP_div ? a / b : a % b;
	else
		left->bits = atom == DW_OP_div ? left->bits / right.bits : left->bits % right.bits;
	return true;
}

static uint64_t shifted(Number number, unsigned atom, uint64_t by)
{
	uint64_t bits = extend_bits(number.bits, 8 * number.size, atom == DW_OP_shra);
	if (atom == DW_OP_shra)
		return (int64_t)bits >> MIN(by, 63);
	return by > 63 ? 0 : atom == DW_OP_shl ? bits << by : bits >> by;
}

typedef union {
	uint64_t bits;
	double wide;
	float single;
} Real;

double number_as_real(Number number)
{
	Real real = { number.bits };
	if (number.is_real)
		return number.size == sizeof(float) ? real.single : real.wide;
	return number.is_unsigned ? (double)number.bits : (double)(int64_t)number.bits;
}

static bool set_real(Number *number, double value)
{
	Real real = { 0 };
	if (number->size == sizeof(float))
		real.single = (float)value;
	else
		real.wide = value;
	number->bits = real.bits;
	return number->size == sizeof(float) || number->size == sizeof(double);
}

bool number_convert(Number *to, Number from)
{
	to->bits = from.bits;
	if (from.is_real && !from.size)
		return false;
	return to->is_real ? set_real(to, number_as_real(from)) : !from.is_real;
}

static bool apply_to_reals(Number *left, unsigned atom, Number right)
{
	double a = number_as_real(*left), b = number_as_real(right);
	if (left->is_real != right.is_real || left->size != right.size)
		return false;
	return (atom == DW_OP_plus && set_real(left, a + b)) ||
	       (atom == DW_OP_minus && set_real(left, a - b)) ||
	       (atom == DW_OP_mul && set_real(left, a * b)) ||
	       (atom == DW_OP_div && b != 0 && set_real(left, a / b)) ||
	       (atom == DW_OP_neg && set_real(left, -a));
}

bool number_apply(Number *left, const Dwarf_Op *operation, Number right)
{
	uint64_t *bits = &left->bits;
	if (left->is_real || right.is_real)
		return apply_to_reals(left, operation->atom, right);
	switch (operation->atom) {
	case DW_OP_eq ... DW_OP_ne:
		return compare(left, operation->atom, right);
	case DW_OP_div:
	case DW_OP_mod:
		return divide(left, operation->atom, right);
	case DW_OP_shl ... DW_OP_shra:
		*bits = shifted(*left, operation->atom, right.bits);
		break;
	case DW_OP_abs:
		*bits = !left->is_unsigned && (int64_t)*bits < 0 ? -*bits : *bits;
		break;
	case DW_OP_neg:
		*bits = -*bits;
		break;
	case DW_OP_not:
		*bits = ~*bits;
		break;
	case DW_OP_plus_uconst:
		*bits += operation->number;
		break;
	case DW_OP_plus:
		*bits += right.bits;
		break;
	case DW_OP_minus:
		*bits -= right.bits;
		break;
	case DW_OP_mul:
		*bits *= right.bits;
		break;
	case DW_OP_and:
		*bits &= right.bits;
		break;
	case DW_OP_or:
		*bits |= right.bits;
		break;
	case DW_OP_xor:
		*bits ^= right.bits;
		break;
	default:
		return false;
	}
	return true;
}
