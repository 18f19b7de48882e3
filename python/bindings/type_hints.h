// Lets a binding choose the Python type that its signature shows for an argument. The type stub is
// generated from those signatures, and pybind11's own names are often too narrow or too wide: it
// shows `list` where any sequence will do, and `object` for an argument that we convert ourselves.

#pragma once

#include "helpers.h"

#include <pybind11/numpy.h>

#include <algorithm>

namespace gr::qec::bindings {

/// A Python type annotation, as a string literal that can be a template argument.
template <size_t Size>
struct annotation {
    constexpr annotation(const char (&literal)[Size]) { std::copy_n(literal, Size, text); }

    char text[Size]{};
};

/// An argument that is converted exactly as a `T` is, but whose signature shows `Hint`. Names in
/// the hint must be built in, or fully qualified.
template <class T, annotation Hint>
struct hinted {
    T value;
};

using path_like = hinted<std::filesystem::path, "typing.Union[str, os.PathLike[str]]">;
using string_sequence = hinted<std::vector<std::string>, "collections.abc.Sequence[str]">;
template <class Integer>
using int_sequence = hinted<std::vector<Integer>, "collections.abc.Sequence[int]">;
/// A sparse binary matrix, as the column indices of each row's ones.
using index_rows = hinted<std::vector<std::vector<uint32_t>>,
                          "collections.abc.Sequence[collections.abc.Sequence[int]]">;
template <class T>
using array_like = hinted<T, "numpy.typing.ArrayLike">;
using dtype_like = hinted<py::object, "numpy.typing.DTypeLike">;

} // namespace gr::qec::bindings

/// Converts a `hinted` argument with pybind11's own converter for `T`.
template <class T, gr::qec::bindings::annotation Hint>
struct pybind11::detail::type_caster<gr::qec::bindings::hinted<T, Hint>> {
    using argument = gr::qec::bindings::hinted<T, Hint>;
    PYBIND11_TYPE_CASTER(argument, const_name(Hint.text));

    bool load(handle source, bool may_convert) {
        // That converter would drop the imaginary parts of NumPy's complex numbers.
        if constexpr (std::is_same_v<T, std::vector<float>> ||
                      std::is_same_v<T, std::vector<double>>)
            if (isinstance<array>(source) &&
                reinterpret_borrow<array>(source).dtype().kind() == 'c')
                return false;
        make_caster<T> caster;
        if (!caster.load(source, may_convert))
            return false;
        value.value = cast_op<T&&>(std::move(caster));
        return true;
    }
};
