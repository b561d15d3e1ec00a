"""What each rule's fixes make of a kernel, and where they must leave it alone."""

import pytest
from patches import assert_fixed, fix, sides

SAFE = {
    "above the comment and pragma of the next statement": """
        KERNEL
          t[l] = l;  // mine
        + SYNC;
          /* the
             others */
          #pragma unroll
          for (int i = 0; i < 4; i++) out[g] += t[(l + i) % 64];
        }""",
    "not between a conditional pragma and its loop": """
        KERNEL
          t[l] = l;
        + SYNC;
        #ifdef UNROLL
        #pragma unroll
        #endif
          for (int i = 0; i < 4; i++) out[g] += t[(l + i) % 64];
        }""",
    "before a whole declaration": """
        KERNEL
          t[l] = l;
        + SYNC;
          const int a[2] = {1, 2}, v = t[63 - l];
          out[g] = v + a[n & 1];
        }""",
    "before a do loop": """
        KERNEL
          t[l] = l;
        + SYNC;
          do out[g] += t[63 - l]; while (--n > 0);
        }""",
    "within a line": """
        KERNEL
        - t[l] = l; out[g] = t[63 - l];
        + t[l] = l; SYNC; out[g] = t[63 - l];
        }""",
    "after a case label": """
        KERNEL
          switch (n) {
          default:
            t[l] = l;
        +   SYNC;
            out[g] = t[63 - l];
          }
        }""",
    "one at the start of a loop does for two, with braces": """
        KERNEL
          t[l] = l;
        - for (int s = 32; s > 0; s >>= 1)  // halve
        + for (int s = 32; s > 0; s >>= 1) {  // halve
        +   SYNC;
            if (l < s) t[l] += t[l + s];
        + }
          if (l == 0) out[get_group_id(0)] = t[0];
        }""",
    "braces within a line": """
        KERNEL
          t[l] = l;
          SYNC;
        - for (int s = 32; s > 0; s >>= 1) if (l < s) t[l] += t[l + s];
        + for (int s = 32; s > 0; s >>= 1) { if (l < s) t[l] += t[l + s]; SYNC; }
          out[g] = t[0];
        }""",
    "two in a loop": """
        KERNEL
          for (int i = 0; i < 4; i++) {
            t[l] = l + i;
        +   SYNC;
            out[g] += t[63 - l];
        +   SYNC;
          }
        }""",
    "before an early return": """
        KERNEL
          t[l] = l;
        + SYNC;
          if (g >= n) return;
          out[g] = t[63 - l];
        }""",
    "one for both kinds of memory": """
        KERNEL
          t[l] = l;
          in[g] = l;
        + barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
          out[g] = t[63 - l] + in[g ^ 1];
        }""",
    "between the uses of macros": """
        #define PUT(i) t[i] = i
        #define GET(i) out[g] = t[i];
        KERNEL
          PUT(l);
        + SYNC;
          GET(63 - l)
        }""",
    "as the source's own macro": """
        #define LOCAL_BARRIER barrier(CLK_LOCAL_MEM_FENCE)
        KERNEL
          t[l] = l;
          LOCAL_BARRIER;
          out[g] = t[63 - l];
        + LOCAL_BARRIER;
          t[l] = n;
        }""",
    "not as a macro that does more": """
        #define NEXT barrier(CLK_LOCAL_MEM_FENCE); n++
        KERNEL
          t[l] = l;
          NEXT;
          out[g] = t[63 - l];
        + SYNC;
          t[l] = n;
        }""",
    "in an arm that only another build has": """
        KERNEL
          t[l] = l;
        #ifdef MIRROR
        + SYNC;
          out[g] = t[63 - l];
        #endif
        }""",
    "not in an arm that the race does not need": """
        KERNEL
          t[l] = l;
        + SYNC;
        #ifndef WHOLE_GROUPS
          if (g >= n) return;
        #endif
          out[g] = t[63 - l];
        }""",
    "a fence becomes a barrier": """
        KERNEL
          t[l] = l;
        - mem_fence(CLK_LOCAL_MEM_FENCE);
        + SYNC;
          out[g] = t[63 - l];
        }""",
    "a flag is added and none taken": """
        KERNEL
          t[l] = l;
        - barrier(CLK_GLOBAL_MEM_FENCE);
        + barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
          out[g] = t[63 - l];
        }""",
    "no flags": """
        KERNEL
          t[l] = l;
        - barrier(0);
        + SYNC;
          out[g] = t[63 - l];
        }""",
    "a dropped event": """
        KERNEL
        - async_work_group_copy(t, in, 64, 0);
        + event_t copied = async_work_group_copy(t, in, 64, 0);
        + wait_group_events(1, &copied);
          out[g] = t[l];
        }""",
    "a late wait is moved, not repeated": """
        KERNEL
          event_t e = async_work_group_copy(t, in, 64, 0);
        + wait_group_events(1, &e);
          out[g] = t[l];
        - wait_group_events(1, &e);
        }""",
    "one wait for the copies that share an event": """
        KERNEL
          event_t e = 0;
          for (int i = 0; i < 4; i++)
            e = async_work_group_copy(t + i * 16, in + i * 32, 16, e);
        + wait_group_events(1, &e);
          out[g] = t[l];
        }""",
    "one event of two": """
        KERNEL
          event_t e[2];
          e[0] = async_work_group_copy(t, in, 32, 0);
          e[1] = async_work_group_copy(t + 32, in + 64, 32, 0);
          wait_group_events(1, &e[0]);
        + wait_group_events(1, &e[1]);
          out[g] = t[l];
        }""",
    "a wait before the kernel ends": """
        KERNEL
          t[l] = l;
          SYNC;
          event_t e = async_work_group_copy(out + get_group_id(0) * 64, t, 64, 0);
        + wait_group_events(1, &e);
        }""",
}

LEFT_ALONE = {
    "under a divergent branch": "KERNEL\n  if (l < 32) {\n    t[l] = l;\n    out[g] = t[31 - l];\n  }\n}",
    "after a divergent return": "KERNEL\n  if (l >= 32) return;\n  t[l] = l;\n  out[g] = t[31 - l];\n}",
    "one element for all": "KERNEL\n  t[0] = l;\n  SYNC;\n  out[g] = t[0];\n}",
    "between groups as well": "KERNEL\n  in[g] = l;\n  out[g] = in[g + 1];\n}",
    "within a macro": "#define BOTH t[l] = l; out[g] = t[63 - l]\nKERNEL\n  BOTH;\n}",
    "within a macro's block": "#define BOTH { t[l] = l; out[g] = t[63 - l]; }\nKERNEL\n  BOTH\n}",
    "flags in a macro": """
        #define WAIT barrier(CLK_GLOBAL_MEM_FENCE)
        KERNEL
          t[l] = l;
          WAIT;
          out[g] = t[63 - l];
        }""",
    "divergent in another build": """
        KERNEL
        #ifdef EARLY
          if (l >= 32) return;
        #endif
          t[l] = l;
          out[g] = t[l ^ 1];
        }""",
    "a helper that another kernel calls from a branch": """
        int swap(__local int *t, int l, int with) { t[l] = l; return t[l ^ with]; }
        __kernel void other(__global int *out) {
          __local int u[64];
          if (get_local_id(0) < 9) out[get_global_id(0)] = swap(u, get_local_id(0), 0);
        }
        KERNEL
          out[g] = swap(t, l, 1);
        }""",
    "an event that is still in use": """
        KERNEL
          event_t e = async_work_group_copy(t, in, 32, 0);
          out[g] = t[l % 32];
          e = async_work_group_copy(t + 32, in + 32, 32, e);
          wait_group_events(1, &e);
        }""",
}

UNSAFE = {
    "a barrier that ends a branch": """
        KERNEL
          if (l == 0) {
            t[0] = n;
        -   SYNC;
          }
        + SYNC;
          out[g] = t[0];
        }""",
    "a branch of only a barrier keeps its comment": """
        KERNEL
          t[l] = l;
          if (l == 0) {
            // wait for the others
        -   SYNC;
          }
        + SYNC;
          out[g] = t[63 - l];
        }""",
    "a barrier in both arms": """
        KERNEL
          if (l < 32) {
            t[l] = 1;
        -   SYNC;
          } else {
            t[l] = 2;
        -   SYNC;
          }
        + SYNC;
          out[g] = t[63 - l];
        }""",
    "a branch with nothing else": """
        KERNEL
          t[l] = l;
        - if (l == 0)
        -   SYNC;
        + SYNC;
          out[g] = t[63 - l];
        }""",
    "a barrier amid a branch": """
        KERNEL
          if (l < 32) {
            t[l] = in[g];
        -   SYNC;
        + }
        + SYNC;
        + if (l < 32) {
            out[g] = t[31 - l];
          }
        }""",
    "a variable that crosses the barrier": """
        KERNEL
        - if (l < 32) {
        -   int v = (in[g] + 1);
        -   t[l] = v;
        + const bool active = l < 32;
        + {
        +   int v = active ? (in[g] + 1) : 0;
        +   if (active) {
        +     t[l] = v;
        +   }
            SYNC;
        -   out[g] = t[31 - l] + v;
        +   if (active) {
        +     out[g] = t[31 - l] + v;
        +   }
          }
        }""",
    "an early return": """
        KERNEL
        - if (g >= n) return;
        - t[l] = in[g];
        + const bool active = !(g >= n);
        + if (active) {
        +   t[l] = in[g];
        + }
          SYNC;
        - out[g] = t[0];
        + if (active) {
        +   out[g] = t[0];
        + }
        }""",
    "an early return before a reduction": """
        KERNEL
        - if (g >= n) return;
        - t[l] = in[g];
        + const bool active = !(g >= n);
        + t[l] = active ? in[g] : 0;
          for (int s = 32; s > 0; s >>= 1) {
            SYNC;
            if (l < s) t[l] += t[l + s];
          }
        - if (l == 0) out[get_group_id(0)] = t[0];
        + if (active) {
        +   if (l == 0) out[get_group_id(0)] = t[0];
        + }
        }""",
    "unset local memory": """
        KERNEL
        + for (size_t at = get_local_id(0); at < sizeof(t) / sizeof(t[0]); at += get_local_size(0))
        +   t[at] = 0;
        + SYNC;
          if (l < 32) t[l] = l;
          SYNC;
          out[g] = t[63 - l];
        }""",
    "a barrier behind a call that cannot be seen": """
        void note(int);
        KERNEL
          note(n);
          if (n) {
            t[l] = l;
        +   SYNC;
            out[g] = t[63 - l];
          }
        }""",
}


@pytest.mark.parametrize("name", SAFE)
def test_safe_fix(tmp_path, name):
    assert_fixed(tmp_path, SAFE[name], "--local-size=64")


@pytest.mark.parametrize("name", LEFT_ALONE)
def test_no_fix(tmp_path, name):
    assert_fixed(tmp_path, LEFT_ALONE[name], "--local-size=64", "--unsafe-fixes")


@pytest.mark.parametrize("flag", ["--ignore=barrier-divergence", "--kernel=k", "--select=local-race"])
@pytest.mark.parametrize(
    "name", ["divergent in another build", "a helper that another kernel calls from a branch"]
)
def test_harm_counts_though_the_user_does_not_look_for_it(tmp_path, name, flag):
    assert_fixed(tmp_path, LEFT_ALONE[name], "--local-size=64", "--unsafe-fixes", flag)


@pytest.mark.parametrize("name", UNSAFE)
def test_unsafe_fix_is_made_only_on_request(tmp_path, name):
    assert_fixed(tmp_path, sides(UNSAFE[name])[0], "--local-size=64")
    assert_fixed(tmp_path, UNSAFE[name], "--local-size=64", "--unsafe-fixes")


def test_a_note_on_the_group_size_is_fixed_only_on_request(tmp_path):
    text, _ = sides("KERNEL\n  t[l] = l;\n  SYNC;\n  out[g] = t[63 - l];\n}")
    (tmp_path / "k.cl").write_text(text)
    assert "assumed-group-size" in fix(tmp_path).stdout
    assert (tmp_path / "k.cl").read_text() == text
    assert "no findings" in fix(tmp_path, "--unsafe-fixes").stdout
    declared = text.replace("void", "__attribute__((reqd_work_group_size(64, 1, 1))) void")
    assert (tmp_path / "k.cl").read_text() == declared
