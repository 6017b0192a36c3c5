//! Operations on encrypted values. Each records a node of the graph and returns at once.

use fhenode_circuit::{Invalid, Kind, MAX_BITS, Operand, Operation, digit_count};
use fhenode_types::Handle;

use crate::{Context, Refusal, Result, U256, code, require};

/// An encrypted unsigned integer of 1 to 256 bits. A boolean has one bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encrypted(pub(crate) Handle);

impl Encrypted {
    /// Its name in the HTTP API.
    pub fn handle(self) -> Handle {
        self.0
    }

    /// Its width.
    pub fn bits(self) -> u16 {
        self.0.bits()
    }
}

/// An operand: an [`Encrypted`] value or a public number.
#[derive(Clone, Copy, Debug)]
pub struct Term(Operand<Handle>);

impl From<Encrypted> for Term {
    fn from(value: Encrypted) -> Self {
        Self(Operand::Encrypted(value.0))
    }
}

impl From<U256> for Term {
    fn from(number: U256) -> Self {
        Self(Operand::Public(number))
    }
}

impl From<u128> for Term {
    fn from(number: u128) -> Self {
        U256::from(number).into()
    }
}

/// The widest encrypted term's width or, with none, the least that holds every public one.
fn common_width(terms: &[Term]) -> u16 {
    let width = |term: &Term| match term.0 {
        Operand::Encrypted(handle) => (true, handle.bits()),
        Operand::Public(number) => (false, number.bit_len().max(1) as u16),
    };
    terms.iter().map(width).max().map_or(1, |widest| widest.1)
}

macro_rules! binary {
    ($($name:ident $kind:ident $doc:literal;)*) => {$(
        #[doc = $doc]
        pub fn $name(&mut self, a: impl Into<Term>, b: impl Into<Term>) -> Result<Encrypted> {
            let terms = [a.into(), b.into()];
            let sized = if Kind::$kind.is_shift() { &terms[..1] } else { &terms[..] };
            self.apply(Kind::$kind, common_width(sized), &terms)
        }
    )*};
}

macro_rules! over_list {
    ($($name:ident $kind:ident $doc:literal;)*) => {$(
        #[doc = $doc]
        pub fn $name(&mut self, values: &[Encrypted]) -> Result<Encrypted> {
            let terms: Vec<Term> = values.iter().map(|&value| value.into()).collect();
            self.apply(Kind::$kind, common_width(&terms), &terms)
        }
    )*};
}

/// Operands of different widths are zero-extended to the widest, and arithmetic wraps there.
impl Context<'_, '_> {
    /// Any operation, at a stated width. The other methods are its short forms.
    pub fn apply(&mut self, kind: Kind, bits: u16, terms: &[Term]) -> Result<Encrypted> {
        let operation =
            Operation { kind, bits, operands: terms.iter().map(|term| term.0).collect() };
        operation.check(Handle::bits).map_err(|cause| Refusal::new(code::OUT_OF_RANGE, cause))?;
        for &handle in operation.encrypted() {
            self.run.check_grant(handle, self.this(), "use")?;
        }
        let result = Handle::new(&("computed", &operation), operation.result_bits());
        if self.run.computed.insert(result) {
            self.run.charge_work(operation.price(Handle::bits))?;
            self.run.work.steps.push((result, operation));
        }
        self.run.passing.insert((result, self.this()));
        Ok(Encrypted(result))
    }

    binary! {
        add Add "`a + b`.";
        sub Sub "`a - b`.";
        mul Mul "`a * b`.";
        div Div "`a / b`, for a public `b`.";
        rem Rem "`a % b`, for a public `b`.";
        min Min "The lesser of `a` and `b`.";
        max Max "The greater of `a` and `b`.";
        eq Eq "`a == b`.";
        ne Ne "`a != b`.";
        lt Lt "`a < b`.";
        le Le "`a <= b`.";
        gt Gt "`a > b`.";
        ge Ge "`a >= b`.";
        and And "`a & b`.";
        or Or "`a | b`.";
        xor Xor "`a ^ b`.";
        shl Shl "`a << b`, with `b` taken modulo `a`'s width.";
        shr Shr "`a >> b`, with `b` taken modulo `a`'s width.";
        rotl Rotl "`a` rotated left by `b`.";
        rotr Rotr "`a` rotated right by `b`.";
    }

    over_list! {
        sum Add "The sum of `values`.";
        least Min "The least of `values`.";
        greatest Max "The greatest of `values`.";
        arg_min ArgMin "The index of the first least value. It shares its work with [`Self::least`].";
        arg_max ArgMax "The index of the first greatest value. It shares its work with [`Self::greatest`].";
        median Median "Element ⌊n/2⌋ of the sorted values.";
    }

    /// `-a`.
    pub fn neg(&mut self, a: Encrypted) -> Result<Encrypted> {
        self.apply(Kind::Neg, a.bits(), &[a.into()])
    }

    /// `!a`.
    pub fn not(&mut self, a: Encrypted) -> Result<Encrypted> {
        self.apply(Kind::Not, a.bits(), &[a.into()])
    }

    /// `a` truncated or zero-extended to `bits`. A public `a` gives a constant.
    pub fn cast(&mut self, a: impl Into<Term>, bits: u16) -> Result<Encrypted> {
        self.apply(Kind::Cast, bits, &[a.into()])
    }

    /// `if condition { a } else { b }`.
    pub fn select(
        &mut self,
        condition: Encrypted,
        a: impl Into<Term>,
        b: impl Into<Term>,
    ) -> Result<Encrypted> {
        let terms = [condition.into(), a.into(), b.into()];
        self.apply(Kind::Select, common_width(&terms[1..]), &terms)
    }

    /// `values[index]`. An index past the end gives one of the values.
    pub fn pick(&mut self, index: Encrypted, values: &[Encrypted]) -> Result<Encrypted> {
        require(!values.is_empty(), code::OUT_OF_RANGE, "there is nothing to pick from")?;
        let mut left = values.to_vec();
        for position in 0..values.len().next_power_of_two().ilog2().min(index.bits().into()) {
            let shifted = self.shr(index, u128::from(position))?;
            let bit = self.cast(shifted, 1)?;
            let halve = |pair: &[Encrypted]| {
                pair.get(1).map_or(Ok(pair[0]), |&odd| self.select(bit, odd, pair[0]))
            };
            left = left.chunks(2).map(halve).collect::<Result<_>>()?;
        }
        Ok(left[0])
    }

    /// Whether `a` equals any of `set`.
    pub fn is_in(&mut self, a: Encrypted, set: &[impl Into<Term> + Copy]) -> Result<Encrypted> {
        let terms: Vec<Term> =
            [a.into()].into_iter().chain(set.iter().map(|&term| term.into())).collect();
        self.apply(Kind::IsIn, common_width(&terms), &terms)
    }

    /// A uniform value of `bits` bits, which nobody knows.
    pub fn random(&mut self, bits: u16) -> Result<Encrypted> {
        require((1..=MAX_BITS).contains(&bits), code::OUT_OF_RANGE, Invalid::Width(bits))?;
        self.run.charge_work(digit_count(bits) as u64)?;
        let handle = self.run.fresh_handle(bits);
        self.run.work.random.push(handle);
        self.run.passing.insert((handle, self.this()));
        Ok(Encrypted(handle))
    }

    /// A random value below `bound`, at a width of `bits`.
    ///
    /// It is exactly uniform for a power of two, and within 2^-64 of that otherwise.
    pub fn random_below(&mut self, bound: u128, bits: u16) -> Result<Encrypted> {
        require(bound > 0, code::OUT_OF_RANGE, "nothing is below a bound of 0")?;
        let needed = U256::from(bound - 1).bit_len() as u16;
        require(
            needed <= bits,
            code::OUT_OF_RANGE,
            format_args!("values below {bound} do not fit in {bits} bits"),
        )?;
        let value = if bound > 1 && bound.is_power_of_two() {
            self.random(needed)?
        } else {
            let wide = self.random(needed + 64)?;
            self.rem(wide, bound)?
        };
        self.cast(value, bits)
    }
}
