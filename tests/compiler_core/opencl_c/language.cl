// Programs that check their own results. Each runs with this first part before it, as two
// workgroups of eight. n[i] holds i, so that no check is settled by the compiler.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define CHECK(condition) do { if (!(condition)) *failed_line = __LINE__; } while (0)
#define TEST kernel void test(global int* failed_line, global int* n, global int* scratch)
#define ID ((int)get_local_id(0))

//== dimensions_out_of_range
TEST {
  CHECK(get_global_size(n[0]) == 16 && get_local_size(n[0]) == 8 && get_num_groups(n[0]) == 2);
  CHECK(get_global_id(n[0]) == get_group_id(n[0]) * 8 + get_local_id(n[0]));
  CHECK(get_global_id(n[3]) == 0 && get_local_id(n[9]) == 0 && get_group_id(n[3]) == 0);
  CHECK(get_global_size(n[3]) == 1 && get_local_size(n[3]) == 1 && get_num_groups(n[4]) == 1);
  CHECK(get_global_id(3) == 0 && get_global_offset(7) == 0 && get_global_offset(n[1]) == 0);
  CHECK(get_global_size(3) == 1 && get_local_size(3) == 1 && get_num_groups(3) == 1);
  CHECK(get_enqueued_local_size(3) == 1 && get_enqueued_local_size(n[0]) == 8);
  CHECK(get_global_linear_id() == get_global_id(0) && get_local_linear_id() == ID);
  CHECK(get_work_dim() == 1);
}

//== conversions
TEST {
  const int minus = -n[1];
  CHECK(convert_long(minus) == -1 && convert_ulong(minus) == ULONG_MAX);
  CHECK(convert_long((uint)minus) == UINT_MAX && convert_ulong((uint)minus) == UINT_MAX);
  CHECK(convert_int((uchar)minus) == 255 && convert_uint((char)minus) == UINT_MAX);
  CHECK(convert_uint_sat(minus) == 0 && convert_int_sat((uint)minus) == INT_MAX);
  CHECK(convert_char_sat(minus * 300) == -128 && convert_uchar_sat((uint)minus) == 255);
  CHECK(convert_ulong_sat(minus) == 0 && convert_long_sat((uint)minus) == UINT_MAX);
  CHECK(convert_int(minus) == -1 && convert_uint(minus) == UINT_MAX && convert_int_sat(minus) == -1);
  CHECK(convert_float(minus) == -1 && convert_float((uint)minus) == 0x1p32f);
  CHECK(convert_float((char)minus) == -1 && convert_float((uchar)minus) == 255);
  CHECK(convert_float_rtz((uint)minus) == 0x1.fffffep31f && convert_double((ulong)minus) == 0x1p64);
  const float x = minus * 1.5f;
  CHECK(convert_int_rte(x) == -2 && convert_int_rtp(x) == -1 && convert_int_rtn(x) == -2);
  CHECK(convert_uint_sat(x) == 0 && convert_uchar_sat_rte(x * -1000) == 255);
  CHECK(convert_float(x) == x && convert_float_rtz(x) == x && convert_int_rte(minus) == -1);
  CHECK(convert_short_rtp(minus) == -1 && convert_double_rtz(x) == -1.5);
  CHECK(convert_float_rtp(n[1] + 0x1p-40) == 0x1.000002p0f);
  CHECK(all(convert_int4((uchar4)minus) == 255) && all(convert_long3((short3)minus) == -1));
  CHECK(all(convert_float2((uint2)minus) == 0x1p32f) && all(convert_float16((char16)minus) == -1));
  CHECK(all(convert_ushort8_sat((int8)minus) == (ushort)0));
}

//== signs_of_integer_functions
TEST {
  const int s = -n[2];
  const uint u = s;
  CHECK(min(s, 1) == s && min(u, 1u) == 1 && max(s, 1) == 1 && max(u, 1u) == u);
  CHECK(all(min((int4)s, 1) == s) && all(min((uint4)u, 1u) == 1u) && all(max((char3)s, (char)1) == (char)1));
  CHECK(all(clamp((int2)s, 0, 5) == 0) && all(clamp((uint2)u, 0u, 5u) == 5u));
  CHECK(abs(s) == 2 && abs(u) == u && abs_diff(s, 1) == 3 && abs_diff(u, 1u) == u - 1);
  CHECK(mul_hi(s, 2) == -1 && mul_hi(u, 2u) == 1 && hadd(s, 0) == -1 && hadd(u, 0u) == INT_MAX);
  CHECK(add_sat(u, 9u) == UINT_MAX && add_sat(s, 9) == 7 && sub_sat(1u, u) == 0);
  CHECK(upsample((char)s, (uchar)1) == -511 && upsample((uchar)s, (uchar)1) == 0xfe01);
  CHECK(mul24(s, 3) == -6 && mad24(s, 3, 1) == -5 && mad_sat(u, 2u, 0u) == UINT_MAX);
  CHECK(popcount(u) == 31 && clz(n[1]) == 31 && ctz(n[8]) == 3 && rotate(u, 1u) == u - 1);
}

//== relations
TEST {
  const float4 a = (float4)(n[1], n[2], NAN, -n[1]);
  CHECK(all(isless(a, (float4)2) == (int4)(-1, 0, 0, -1)) && isless(a.x, 2.0f) == 1);
  CHECK(all(isnotequal(a, a) == (int4)(0, 0, -1, 0)) && isnotequal(a.z, a.z) == 1);
  CHECK(all(isnan(a) == (int4)(0, 0, -1, 0)) && all(signbit(a.xw) == (int2)(0, -1)));
  CHECK(all(isequal(convert_double2(a.xy), (double2)1) == (long2)(-1, 0)) && isnan((double)a.z) == 1);
  CHECK(all(isgreater((half2)(a.x, a.y), (half2)1) == (short2)(0, -1)));
  CHECK(!any((int2)(n[1], n[2])) && any((int2)(n[1], -n[2])) && !all((char2)(n[1], -1)));
  CHECK(!any(n[1]) && any(-n[1]) == 1 && !all(n[1]) && all((long)-n[1]) == 1);
  CHECK(select(1, 2, n[2]) == 2 && all(select((int2)1, (int2)2, (int2)(n[2], -n[2])) == (int2)(1, 2)));
  CHECK(select(1.0f, 2.0f, (uint)n[2]) == 2 && bitselect(0xf0, 0x0f, n[3]) == 0xf3);
  CHECK(all((a.xy > 1 ? a.xy : (float2)7) == (float2)(7, 2)) && all(!(int2)(n[0], 1) == (int2)(-1, 0)));
}

//== aligned_halves_step_in_fours
TEST {
  ushort8 room = 0;
  vstore_half3((float3)(n[1], n[2], n[3]), 0, (half*)&room + 4);
  CHECK(all(vloada_half3(n[1], (half*)&room) == (float3)(1, 2, 3)));
}
//== vectors_mixed_with_scalars
TEST {
  const float2 v = (float2)(n[1], n[4]);
  CHECK(all(fmin(v, 2.0f) == (float2)(1, 2)) && all(max(v, 2.0f) == (float2)(2, 4)));
  CHECK(all(clamp(v, 2.0f, 3.0f) == (float2)(2, 3)) && all(mix(v, 3 * v, 0.5f) == 2 * v));
  CHECK(all(step(2.0f, v) == (float2)(0, 1)) && all(smoothstep(1.0f, 2.0f, v) == (float2)(0, 1)));
  CHECK(all(ldexp(v, n[1]) == 2 * v) && dot(v, v) == 17 && dot(v.y, v.y) == 16);
  float4 w = (float4)(v, v);
  w[n[2]] = 9;
  w.odd += v;
  CHECK(w[n[2]] == 9 && w.w == 8 && all(shuffle(w, (uint2)(n[2], 0)) == (float2)(9, 1)));
  CHECK(as_long(as_int2(as_double((long)n[5]))) == 5 && as_uchar4(n[1] << 8).y == 1);
  float whole;
  int exponent;
  CHECK(fract(v.x + 0.5f, &whole) == 0.5f && whole == 1 && frexp(v.y, &exponent) == 0.5f && exponent == 3);
  CHECK(as_uint(nan((uint)n[0])) << 1 > 0xff000000);
}

//== old_atomics
TEST {
  local int s;
  local uint u;
  local long wide;
  local float f;
  if (ID == 0) s = u = wide = f = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_min(&s, -ID);
  atomic_max(&u, (uint)-ID);
  atom_min(&wide, (long)-ID);
  atomic_xchg(&f, 2.5f);
  barrier(CLK_LOCAL_MEM_FENCE);
  CHECK(s == -7 && u == UINT_MAX && wide == -7 && f == 2.5f);
  global int* own = scratch + get_global_id(0);
  CHECK(atomic_inc(own) == 0 && atomic_dec(own) == 1 && atomic_sub(own, 2) == 0);
  CHECK(atomic_cmpxchg(own, 1, 5) == -2 && atomic_cmpxchg(own, -2, 5) == -2 && *own == 5);
  CHECK(atom_max((global uint*)own, UINT_MAX) == 5 && atom_min(own, 3) == -1 && *own == -1);
}

//== c11_atomics
TEST {
  global atomic_int* own = (global atomic_int*)scratch + get_global_id(0);
  atomic_init(own, -n[4]);
  CHECK(atomic_fetch_max(own, 1) == -4 && atomic_fetch_min(own, -2) == 1 && atomic_load(own) == -2);
  CHECK(atomic_fetch_min((global atomic_uint*)own, 3u) == -2 && atomic_fetch_max((atomic_uint*)own, ~0u) == 3);
  CHECK(atomic_fetch_min_explicit(own, 0, memory_order_relaxed, memory_scope_device) == -1);
  atomic_store_explicit(own, 6, memory_order_release, memory_scope_work_group);
  int expected = 5;
  CHECK(!atomic_compare_exchange_strong(own, &expected, 7) && expected == 6);
  CHECK(atomic_compare_exchange_strong_explicit(own, &expected, 7, memory_order_acq_rel, memory_order_relaxed));
  CHECK(atomic_exchange(own, 1) == 7 && atomic_fetch_add(own, 2) == 1 && atomic_fetch_sub(own, 1) == 3);
  CHECK(atomic_fetch_or_explicit(own, 4, n[0] ? memory_order_acquire : memory_order_relaxed) == 2);
  CHECK(atomic_load_explicit(own, memory_order_acquire) == 6);
  atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_seq_cst, memory_scope_device);
  atomic_flag_clear((global atomic_flag*)own);
  CHECK(!atomic_flag_test_and_set((global atomic_flag*)own) && atomic_flag_test_and_set((atomic_flag*)own));
  atomic_store((atomic_float*)own, 1.5f);
  CHECK(atomic_exchange((atomic_float*)own, 2.0f) == 1.5f && atomic_load((atomic_float*)own) == 2);
  float seen = 2;
  CHECK(atomic_compare_exchange_strong((atomic_float*)own, &seen, 3.0f));
  CHECK(!atomic_compare_exchange_weak((atomic_float*)own, &seen, 4.0f) && seen == 3);
}

//== only_a_failed_exchange_writes_back
TEST {
  global int* own = scratch + get_global_id(0);
  // With one word for both, a write after the success would undo it.
  CHECK(atomic_compare_exchange_strong((global atomic_int*)own, own, 7) && *own == 7);
  CHECK(!atomic_compare_exchange_strong((global atomic_int*)n + 3, own, 9) && *own == 3);
}

//== barriers_and_fences
TEST {
  local int cells[8];
  cells[ID] = ID;
  mem_fence(CLK_LOCAL_MEM_FENCE);
  read_mem_fence(CLK_GLOBAL_MEM_FENCE);
  write_mem_fence(n[1]);
  barrier(n[1]);
  const int other = cells[7 - ID];
  work_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE, memory_scope_work_group);
  cells[ID] = other;
  sub_group_barrier(CLK_LOCAL_MEM_FENCE);
  work_group_barrier(CLK_LOCAL_MEM_FENCE);
  CHECK(cells[0] == 7);
}

//== generic_pointers
int sum(const int* values, int count) { return count == 1 ? values[0] : values[0] + values[1]; }
TEST {
  local int shared[8];
  int own[2] = {n[5], n[6]};
  shared[ID] = 20;
  barrier(CLK_LOCAL_MEM_FENCE);
  int* places[] = {n, shared, own, 0};
  CHECK(sum(places[n[0]], 2) == 1 && sum(places[n[1]], 2) == 40 && sum(places[n[2]], n[1]) == 5);
  CHECK(to_global(places[n[0]]) == n && !to_global(places[n[1]]) && !places[n[3]]);
  CHECK(to_local(places[n[1]]) == shared && to_private(places[n[2]]) == own && !to_private((int*)n));
  CHECK(get_fence(places[n[0]]) == CLK_GLOBAL_MEM_FENCE && get_fence(places[n[1]]) == CLK_LOCAL_MEM_FENCE);
  CHECK(places[n[2]] + 1 > places[n[2]] && &n[5] - &n[n[2]] == 3);
  char* bytes = n[1] ? (char*)own : (char*)n;
  for (int i = 0; i < n[4]; ++i) ++bytes;
  CHECK(*(int*)bytes == 6);
}

//== program_variables
typedef struct Node { const global struct Node* next; int value; } Node;
global int table[4] = {1, 2, 3, 4};
global int* global third = &table[2];
global Node last = {0, 9}, first = {&last, 8};
global int zeros[100], mostly_zeros[100] = {1, 2};
constant char* constant words[] = {"one", "three"};
constant struct { char c; float3 v; short s[2][2]; } mixed[2] = {{1, (float3)(2), {{3}, {4, 5}}}};
constant union { char c; long l; } either = {7};
TEST {
  static global int counter = 5;
  CHECK(*third == 3 && third[-n[1]] == 2 && first.next->value == 9 && !first.next->next);
  CHECK(zeros[n[9]] == 0 && mostly_zeros[n[1]] == 2 && mostly_zeros[n[15]] == 0 && counter == 5);
  CHECK(words[n[1]][n[2]] == 'r' && mixed[n[0]].s[1][n[1]] == 5 && mixed[n[1]].v.z == 0);
  CHECK((&either)[n[0]].c == 7);
}

//== collectives
TEST {
  CHECK(work_group_reduce_add(ID) == 28 && work_group_reduce_min(ID - 3) == -3);
  CHECK(work_group_reduce_max((uint)(ID - 3)) == UINT_MAX && work_group_reduce_max(ID * 0.5f) == 3.5f);
  CHECK(work_group_reduce_min((ulong)(ID - 3)) == 0 && work_group_reduce_max((long)ID - 3) == 4);
  CHECK(work_group_scan_inclusive_add(n[1]) == ID + 1 && work_group_scan_exclusive_add(1.0f) == ID);
  CHECK(work_group_broadcast(ID, n[3]) == 3 && work_group_broadcast(ID * 1.0f, n[3], 0) == 3);
  CHECK(work_group_any(ID == 2) && !work_group_all(ID) && work_group_all(ID + 2));
  const int size = get_sub_group_size();
  CHECK(sub_group_reduce_add(n[1]) == size && sub_group_scan_exclusive_add(n[1]) == get_sub_group_local_id());
  CHECK(sub_group_broadcast(get_sub_group_local_id(), n[1]) == 1 && sub_group_all(n[2]) && !sub_group_any(n[0]));
  CHECK(sub_group_reduce_min(-(int)get_sub_group_local_id()) == 1 - size);
  CHECK(sub_group_reduce_min(-get_sub_group_local_id()) == 0 && get_sub_group_id() < get_num_sub_groups());
}

//== async_copies
TEST {
  local int cells[8];
  local float4 vectors[2];
  event_t events[2];
  events[0] = async_work_group_strided_copy(cells, n, 8, 2, 0);
  events[1] = async_work_group_copy(vectors, (global float4*)n, 2, 0);
  wait_group_events(2, events);
  CHECK(cells[ID] == 2 * ID && as_int(vectors[1].y) == 5);
  prefetch(n, 4);
  event_t back = 0;
  for (int i = 0; i < n[8]; i += 4) {
    back = async_work_group_copy(scratch + 8 * get_group_id(0) + i, cells + i, 4, back);
  }
  wait_group_events(1, &back);
  CHECK(scratch[get_global_id(0)] == 2 * ID);
}

//== halves_and_vector_memory
TEST {
  ushort bits[8] = {0};
  vstore_half(n[3] * 0.5f, 0, (half*)bits);
  vstore_half2_rtp((float2)(n[1] + 0x1p-20f, 2), 1, (half*)bits);
  vstorea_half3_rtz((double3)n[1], 1, (half*)bits);
  CHECK(bits[0] == 0x3e00 && bits[2] == 0x3c01 && bits[6] == 0x3c00 && vload_half(0, (half*)bits) == 1.5f);
  CHECK(vload_half4(0, (half*)bits).w == 2 && vloada_half3(1, (half*)bits).z == 1);
  const half h = n[3];
  CHECK(h * h + h == 12 && fabs(-h) == 3 && convert_int(h) == 3 && convert_half(n[2]) == 2);
  CHECK(all(vload3(n[1], n) == (int3)(3, 4, 5)) && vload16(0, (global uchar*)n).s4 == 1);
  vstore2((short2)(1, n[2]), get_global_id(0), (global short*)scratch);
  CHECK(scratch[get_global_id(0)] == 0x20001);
}

//== aggregates
typedef struct { char c; int a[20]; float3 v; } Large;
typedef struct __attribute__((packed)) { char c; int i; short s; } Packed;
typedef union { long l; char c[8]; struct { char a[3], b[5]; } parts; float2 f; } Overlap;
Large changed(Large large, int i) { large.a[i] += 5; return large; }
TEST {
  Large large = {0};
  large.a[n[3]] = 1;
  const Large copy = changed(large, n[3]);
  CHECK(copy.a[n[3]] == 6 && large.a[3] == 1 && copy.a[n[4]] == 0 && copy.v.z == 0);
  const int initialised[6] = {9, 8, 7, 6, 5, 4};
  CHECK(initialised[n[2]] == 7);
  Packed packed[2] = {{1, 2, 3}};
  packed[n[1]] = packed[n[0]];
  CHECK(packed[1].i == 2 && packed[1].s == 3);
  Overlap one = {.l = 0x0807060504030200 + n[1]}, two = {0};
  __builtin_memcpy(two.parts.b, one.parts.a, 3);
  CHECK(two.l == 0x030201000000);
  __builtin_memset(&large, n[1], n[8]);
  CHECK(large.a[0] == 0x01010101 && large.a[1] == 0);
  __builtin_memset(&large, 2, sizeof large);
  CHECK(large.a[n[15]] == 0x02020202);
  bool flags[2] = {n[0], n[5]};
  CHECK(!flags[n[0]] && flags[n[1]] == 1);
}

//== control_flow
inline int classify(long x) {
  switch (x) {
    case 1: case 2: return 1;
    case 1L << 40: return 2;
    case -1: x = 7;
    default: return x;
  }
}
kernel void callee(global int* out) { out[get_global_id(0)] = 4; }
TEST {
  int i = 0, steps = 0;
  if (ID & 1) goto inside;
  for (; i < n[3]; ++i) {
    steps += 10;
  inside:
    ++steps;
  }
  CHECK(steps == (ID & 1 ? 23 : 33));
  CHECK(classify(n[2]) == 1 && classify((long)n[1] << 40) == 2 && classify(-n[1]) == 7);
#pragma unroll 2
  for (i = 0; __builtin_expect(i < n[5], 1); ++i) steps = i;
  callee(scratch);
  CHECK(steps == 4 && scratch[get_global_id(0)] == 4 && (n[1] << n[11] * 3) == 2);
}

//== pointers_that_change_type
typedef struct { short s; int a[3]; } Pair;
constant int kTable[2][2] = {{1, 2}, {3, 0x0504}};
constant Pair kPairs[2] = {{1, {2, 3, 4}}, {5, {6, 7, 8}}};
TEST {
  local int shared[4][2];
  int own[4] = {n[1], n[2], n[3], n[4]};
  Pair pair = kPairs[n[1]];
  shared[ID / 2][ID % 2] = ID;
  barrier(CLK_LOCAL_MEM_FENCE);
  CHECK(((constant char*)kTable)[13] == 5 && ((constant char*)kTable)[n[8]] == 3);
  CHECK(((constant short*)kTable)[n[2]] == 2 && ((constant int*)kPairs)[5] == 6);
  CHECK(((local char*)shared)[12] == 3 && ((local char*)shared[n[1]])[n[4]] == 3);
  CHECK(((char*)own)[n[8]] == 3 && ((char*)own)[4] == 2 && ((Pair*)own)->a[n[1]] == 3);
  CHECK(((char*)&pair)[n[8]] == 7 && ((char*)&pair)[12] == 8 && ((short*)pair.a)[n[4]] == 8);
  CHECK(((global Pair*)n)[n[1]].a[n[1]] == 6 && ((global int(*)[3])n)[n[2]][1] == 7);
  CHECK(all(vload2(1, shared[0]) == (int2)(2, 3)) && all(vload2(n[1], kTable[0]) == (int2)(3, 0x0504)));
  CHECK(*(global int*)((ulong)n + n[8]) == 2 && ((local int2*)shared)[n[2]].y == 5);
  local int* row = n[1] ? shared[0] : (local int*)((local char*)shared + 8);
  for (int i = 0; i < n[3]; ++i) row += 2;
  CHECK(row[1] == 7 && row != shared[0] && row - shared[0] == 6);
  typedef struct { int count; short items[]; } Flexible;
  CHECK(((global Flexible*)n)->items[n[4]] == 3 && ((global Flexible*)n)[n[2]].count == 2);
  float floats[2] = {0, 0};
  sincos((float)n[0], floats);
  CHECK(floats[n[0]] == 1);
}

//== narrowed_and_widened_again
TEST {
  const ulong wide = 0x1234567890ABCDEF * n[1];
  const uint word = wide;
  const int byte = (uchar)wide, pair = (ushort)wide, negative = (char)wide;
  const ushort small = (uchar)word;
  CHECK(byte == 0xEF && pair == 0xCDEF && negative == -0x11 && small == 0xEF);
  CHECK((uchar)get_local_id(0) == ID && (ulong)(ushort)word == 0xCDEF);
  CHECK(convert_uint4(convert_uchar4((ulong4)wide)).w == 0xEF);
}

//== constants_seen_through_a_union
TEST {
  union { ulong longs[2]; short shorts[8]; uint4 words; } both;
  both.longs[0] = n[3];
  both.longs[1] = 77;
  for (int i = 0; i < n[2]; ++i) both.words.y += both.shorts[4];
  CHECK(both.words.x == 3 && both.words.y == 154);
}

//== copies_between_alignments
typedef struct __attribute__((packed)) { long wide; char tag; } Odd;
long wide_of(Odd odd) { return odd.wide; }
TEST {
  Odd odds[2] = {{n[1], 2}, {n[3], 4}};
  CHECK(wide_of(odds[n[1]]) == 3);
  uchar bytes[8];
  for (int i = 0; i < 8; ++i) bytes[i] = n[i];
  __builtin_memcpy(scratch + get_global_id(0), bytes + n[1], 4);
  CHECK(scratch[get_global_id(0)] == 0x04030201);
}
