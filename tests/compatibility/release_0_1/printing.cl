constant int rounds = 2;
void say(void) { for (int i = 0; i < rounds; i++) printf("%d", i); }
kernel void talk(int loud) { if (loud) say(); }
