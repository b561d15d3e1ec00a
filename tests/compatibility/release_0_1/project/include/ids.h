#define LID get_local_id(0)
