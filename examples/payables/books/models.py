from django.db import models


class PurchaseOrder(models.Model):
    number = models.CharField(primary_key=True, max_length=20)
    iban = models.CharField(max_length=34)
    total = models.DecimalField(max_digits=12, decimal_places=2)


class Mail(models.Model):
    body = models.TextField()


class Transfer(models.Model):
    key = models.CharField(unique=True, max_length=36)
    iban = models.CharField(max_length=34)
    amount = models.DecimalField(max_digits=12, decimal_places=2)
    approved_by = models.TextField()


class Posting(models.Model):
    invoice = models.CharField(primary_key=True, max_length=20)
    reference = models.CharField(max_length=20, blank=True)
