"""Prints rows for src/runtime/LANGUAGE/LANGUAGE_layouts.inc, from interpreters' own headers.

    layouts.py perl|ruby|python|php INTERPRETER...

Each field is a C expression. It is compiled with the headers that the interpreter has installed,
and the program that results prints the row. Rows that are equal are printed once.

An argument that ends in .inc is an earlier table, whose other versions are kept: no one machine
has the interpreters of every release of Debian.
"""
import os
import re
import subprocess
import sys
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

Fields = dict[str, str]

PRELUDE = """
#include <stddef.h>
int printf(const char *, ...);
/* The place of a bit field's lowest bit in its structure. */
#define BIT_OF(type, field) ({ \\
    static union { type object; unsigned char bytes[sizeof(type)]; } u; \\
    unsigned bit = 0; \\
    u.object.field = 1; \\
    while (!(u.bytes[bit / 8] >> bit % 8 & 1)) bit++; \\
    bit; })
"""


@dataclass
class Probe:
    source: str
    include_directories: list[str]
    fields: Fields


def ask(*command: str) -> list[str]:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.split("\n")


def offsets(structure: str, **members: str) -> Fields:
    return {name: f"offsetof({structure}, {member})" for name, member in members.items()}


def perl_probe(interpreter: str) -> Probe:
    version, library = ask(interpreter, "-MConfig", "-e",
                           r'print "$Config{PERL_VERSION}\n$Config{archlibexp}"')[:2]
    minor = int(version)
    fields = {
        "minor": "PERL_VERSION",
        **offsets("struct interpreter", current_op="Iop", current_statement="Icurcop",
                  current_stack="Icurstackinfo"),
        **offsets("PERL_SI", stack_contexts="si_cxstack", stack_previous="si_prev",
                  stack_top="si_cxix", stack_type="si_type"),
        "context_size": "sizeof(PERL_CONTEXT)",
        **offsets("PERL_CONTEXT", context_statement="blk_oldcop", context_sub="blk_sub.cv",
                  context_return_op="blk_sub.retop", context_depth="blk_sub.olddepth"),
        "type_block": "CXt_BLOCK", "type_sub": "CXt_SUB", "type_format": "CXt_FORMAT",
        "type_eval": "CXt_EVAL", "type_defer": "CXt_DEFER" if minor >= 36 else "255",
        "flag_multicall": "CXp_MULTICALL", "flag_regex_block": "CXp_SUB_RE",
        "flag_borrowed_sub": "CXp_SUB_RE_FAKE",
        "flags_eval_block": "CXp_EVALBLOCK | CXp_TRY" if minor >= 34 else "CXp_TRYBLOCK",
        **offsets("OP", op_sibling="op_sibparent", op_former_type="op_targ", op_flags="op_flags"),
        "op_has_sibling_bit": "BIT_OF(OP, op_moresib)", "op_type_bit": "BIT_OF(OP, op_type)",
        **offsets("UNOP", op_first_child="op_first"),
        **offsets("COP", statement_line="cop_line", statement_file="cop_file"),
        "sv_glob": "SVt_PVGV", "sv_hash": "SVt_PVHV", "sv_code": "SVt_PVCV",
        "sv_format": "SVt_PVFM",
        **offsets("XPVCV", sub_package="xcv_stash", sub_glob="xcv_gv_u", sub_flags="xcv_flags",
                  sub_depth="xcv_depth", sub_root="xcv_root_u"),
        "sub_named": "CVf_NAMED", "sub_lexical": "CVf_LEXICAL",
        **offsets("XPVGV", glob_name="xiv_u.xivu_namehek", glob_package="xnv_u.xgv_stash"),
        **offsets("XPVHV", hash_last_bucket="xhv_max"),
        "hash_extra": "offsetof(struct xpvhv_with_aux, xhv_aux)" if minor >= 36 else "0",
        **offsets("struct xpvhv_aux", extra_name_count="xhv_name_count"),
    }
    return Probe('#include "EXTERN.h"\n#include "perl.h"\n', [f"{library}/CORE"], fields)


def ruby_probe(interpreter: str) -> Probe:
    version, directory = ask(interpreter, "-e",
                             "puts RUBY_VERSION, RbConfig::CONFIG['rubyarchhdrdir']")[:2]
    major, minor = map(int, version.split(".")[:2])
    header = Path(directory) / f"rb_mjit_min_header-{version}.h"
    if not header.exists():
        sys.exit(f"Ruby {version} installs no header of its VM; its row is in ruby_layout.c")
    body = "struct rb_iseq_constant_body"
    fields = {
        "major": str(major), "minor": str(minor),
        "frame_size": "sizeof(rb_control_frame_t)",
        **offsets("rb_control_frame_t", frame_code="iseq", frame_environment="ep"),
        **offsets(body, body_path="location.pathobj", body_label="location.label",
                  body_lines="insns_info"),
        "line_entry_size": "sizeof(struct iseq_insn_info_entry)",
        **offsets("rb_method_entry_t", method_definition="def", method_owner="owner"),
        **offsets("rb_method_definition_t", definition_function="body.cfunc.func",
                  definition_name="original_id"),
        **offsets("struct RString", string_embedded=("as.embed.ary" if minor > 1 else "as")),
        "array_length_mask": "RARRAY_EMBED_LEN_MASK >> RARRAY_EMBED_LEN_SHIFT",
        "singleton_flag": "RUBY_FL_SINGLETON",
    }
    if minor == 1:
        fields |= offsets("struct RClass", class_extension="ptr")
        fields |= offsets("rb_classext_t", extension_variables="iv_tbl")
    else:
        fields |= {"class_variables": "sizeof(struct RClass) + offsetof(rb_classext_t, iv_ptr)",
                   "shape_size": "sizeof(rb_shape_t)"}
        fields |= offsets("rb_vm_t", vm_shapes="shape_list")
        fields |= offsets("rb_shape_t", shape_name="edge_name", shape_count="next_iv_index",
                          shape_parent="parent_id")
    # The header has the system's declarations expanded in it, and must come alone.
    return Probe(f'#define _STDDEF_H\n#include "{header}"\n', [], fields)


def python_thread_fields(minor: int) -> Fields:
    if minor >= 13:
        return {
            "published": "1",
            **offsets("_Py_DebugOffsets",
                      **{"threads.first_interpreter": "runtime_state.interpreters_head",
                         "threads.next_interpreter": "interpreter_state.next",
                         "threads.first": "interpreter_state.threads_head",
                         "threads.modules": "interpreter_state.imports_modules",
                         "threads.next": "thread_state.next",
                         "threads.pointer": "thread_state.thread_id",
                         "threads.tid": "thread_state.native_thread_id",
                         "threads.frame": "thread_state.current_frame"})}
    state = {"threads.next": "next", "threads.pointer": "thread_id",
             "threads.frame": "cframe" if minor >= 11 else "frame"}
    if minor >= 11:
        state["threads.tid"] = "native_thread_id"
    return {
        **offsets("_PyRuntimeState", **{"threads.first_interpreter": "interpreters.head"}),
        **offsets("PyInterpreterState",
                  **{"threads.next_interpreter": "next",
                     "threads.modules": "imports.modules" if minor >= 12 else "modules",
                     "threads.first": "threads.head" if minor >= 11 else "tstate_head"}),
        **offsets("PyThreadState", **state)}


def python_frame_fields(minor: int, free_threaded: bool) -> Fields:
    if minor <= 10:
        return {
            **offsets("PyFrameObject", frame_previous="f_back", frame_code="f_code",
                      frame_position="f_lasti"),
            **offsets("PyCodeObject", code_name="co_name",
                      code_lines="co_linetable" if minor == 10 else "co_lnotab")}
    frame = "_PyInterpreterFrame"
    fields = {
        **offsets(frame, frame_previous="previous",
                  frame_code="f_executable" if minor >= 13 else "f_code",
                  frame_position="instr_ptr" if minor >= 13 else "prev_instr",
                  frame_entry="owner" if minor >= 12 else "is_entry"),
        "entry_value": {11: "1", 12: "FRAME_OWNED_BY_CSTACK",
                        13: "FRAME_OWNED_BY_CSTACK"}.get(minor, "FRAME_OWNED_BY_INTERPRETER"),
        **offsets("PyCodeObject", code_name="co_qualname", code_lines="co_linetable",
                  code_instructions="co_code_adaptive", code_first_traceable="_co_firsttraceable",
                  code_handlers="co_exceptiontable", code_local_count="co_nlocalsplus")}
    if minor <= 12:
        fields |= offsets("_PyCFrame", loop_frame="current_frame", loop_previous="previous")
    if minor >= 14 and free_threaded:
        fields |= offsets(frame, frame_copy_index="tlbc_index")
        fields |= offsets("PyCodeObject", code_copies="co_tlbc")
        fields |= offsets("_PyCodeArray", copies_entries="entries")
    return fields


def python_attribute_fields(minor: int) -> Fields:
    fields = {
        "frame_locals": ("offsetof(PyFrameObject, f_localsplus)" if minor <= 10
                         else "offsetof(_PyInterpreterFrame, localsplus)"),
        **offsets("PyTypeObject", type_size="tp_basicsize", type_dict_offset="tp_dictoffset"),
        **offsets("PyHeapTypeObject", type_keys="ht_cached_keys"),
        **offsets("PyDictObject", dict_keys="ma_keys", dict_values="ma_values")}
    if minor >= 11:
        fields |= offsets("PyDictKeysObject", keys_index_size="dk_log2_index_bytes",
                          keys_kind="dk_kind", keys_count="dk_nentries", keys_index="dk_indices")
        fields |= offsets("PyDictValues", values_first="values")
    return fields


def python_task_fields(minor: int) -> Fields:
    fields = {
        **offsets("PyTypeObject", type_name="tp_name", type_base="tp_base"),
        **offsets("PySetObject", set_mask="mask", set_table="table"),
        **offsets("PyTupleObject", tuple_items="ob_item"),
        **offsets("PyFunctionObject", function_code="func_code", function_closure="func_closure"),
        "state_executing": "FRAME_EXECUTING" if minor >= 10 else "1"}
    if minor <= 10:
        return fields | offsets("PyGenObject", coroutine_frame="gi_frame") | offsets(
            "PyFrameObject", coroutine_state="f_state" if minor == 10 else "f_executing",
            frame_stack="f_valuestack", frame_top="f_stackdepth" if minor == 10 else "f_stacktop")
    return {
        **fields, "state_unstarted": "(unsigned char)FRAME_CREATED",
        **offsets("PyGenObject", coroutine_frame="gi_iframe", coroutine_state="gi_frame_state"),
        **offsets("_PyInterpreterFrame", frame_top="stackpointer" if minor >= 14 else "stacktop")}


def python_argument_fields(minor: int) -> Fields:
    fields = {
        **offsets("PyCodeObject", code_argument_count="co_argcount",
                  code_keyword_count="co_kwonlyargcount", code_flags="co_flags",
                  code_local_names="co_localsplusnames" if minor >= 11 else "co_varnames"),
        **offsets("PyTypeObject", type_flags="tp_flags", type_members="tp_members")}
    if minor <= 10:
        fields |= offsets("PyCodeObject", code_cell_names="co_cellvars",
                          code_plain_locals="co_nlocals")
    return fields


def python_probe(interpreter: str) -> Probe:
    version, flags, include = ask(interpreter, "-c", "import sys, sysconfig; print("
                                  "sys.version_info[1], sys.abiflags, "
                                  r"sysconfig.get_path('include'), sep='\n')")[:3]
    minor, free_threaded = int(version), "t" in flags
    fields = {
        "minor": "PY_MINOR_VERSION", "free_threaded": str(int(free_threaded)),
        **python_thread_fields(minor), **python_frame_fields(minor, free_threaded),
        **python_attribute_fields(minor), **python_task_fields(minor),
        **python_argument_fields(minor),
        **offsets("PyCodeObject", code_file="co_filename", code_first_line="co_firstlineno"),
        **offsets("PyObject", object_type="ob_type"),
        **offsets("PyVarObject", object_size="ob_size"),
        **offsets("PyBytesObject", bytes_data="ob_sval"),
        **offsets("PyASCIIObject", string_length="length"),
        "string_kind_bit": "BIT_OF(PyASCIIObject, state.kind)",
        "string_ascii_data": "sizeof(PyASCIIObject)",
        "string_wide_data": "sizeof(PyCompactUnicodeObject)",
    }
    headers = ["Python.h", "frameobject.h", "pycore_runtime.h", "pycore_interp.h"]
    headers += ["pycore_frame.h", "pycore_dict.h"] * (minor >= 11)
    headers += ["pycore_interpframe.h"] * (minor >= 14)
    source = "#define Py_BUILD_CORE\n" + "".join(f"#include <{name}>\n" for name in headers)
    return Probe(source, [include, f"{include}/internal", f"{include}/internal/mimalloc"], fields)


def php_probe(interpreter: str) -> Probe:
    includes = ask(f"{Path(interpreter).parent}/php-config", "--includes")[0].split()
    fields = {
        "minor": "PHP_MINOR_VERSION",
        **offsets("zend_executor_globals", current_frame="current_execute_data"),
        **offsets("zend_op_array", function_file="filename"),
        "flag_from_c": "ZEND_CALL_TOP"}
    return Probe('#include "php.h"\n', [flag.removeprefix("-I") for flag in includes], fields)


PROBES: dict[str, Callable[[str], Probe]] = {
    "perl": perl_probe, "ruby": ruby_probe, "python": python_probe, "php": php_probe}


def measure(probe: Probe) -> list[int]:
    prints = "".join(f'printf("%lu\\n", (unsigned long)({expression}));\n'
                     for expression in probe.fields.values())
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        # Perls built for an older glibc ask for this header.
        (directory / "xlocale.h").write_text("#include <locale.h>\n")
        (directory / "probe.c").write_text(f"{probe.source}{PRELUDE}int main(void) {{{prints}}}\n")
        subprocess.run([os.environ.get("LAYOUT_CC", "gcc"), "-w", "-O1", "-D_GNU_SOURCE",
                        "-D_FILE_OFFSET_BITS=64",
                        *(f"-I{path}" for path in [*probe.include_directories, name]),
                        "probe.c", "-o", "probe"], cwd=directory, check=True)
        return [int(value) for value in ask(str(directory / "probe")) if value]


def row(language: str, interpreter: str) -> str:
    probe = PROBES[language](interpreter)
    text = " ".join(f".{name}={value}," for name, value in zip(probe.fields, measure(probe)))
    return textwrap.fill(f"{{ {text} }},", 100, subsequent_indent="  ") + "\n"


def version_of(text: str) -> list[int]:
    return [int(value) for value in re.findall(r"\.(?:major|minor|free_threaded)=(\d+)", text)]


def main(arguments: list[str]) -> None:
    if len(arguments) < 2 or arguments[0] not in PROBES:
        sys.exit(__doc__)
    language, *paths = arguments
    rows = [*dict.fromkeys(row(language, path) for path in paths if not path.endswith(".inc"))]
    made = [version_of(text) for text in rows]
    rows += [text for path in paths if path.endswith(".inc")
             for text in re.findall(r"\{[^}]*\},\n", Path(path).read_text())
             if version_of(text) not in made]
    print("/* Written by contrib/layouts/layouts.py; `make layouts` writes it again. */")
    print("".join(sorted(rows, key=version_of)), end="")


if __name__ == "__main__":
    main(sys.argv[1:])
